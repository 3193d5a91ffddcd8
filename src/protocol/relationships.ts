import * as z from "zod";
import { timestamp } from "./fields.js";
import { personSchema } from "./identity.js";

/** An owner's standing consent to one device of one person. */
export const relationshipSchema = z
  .object({
    id: z.string(),
    owner: personSchema,
    requester: personSchema.extend({ deviceId: z.string(), deviceName: z.string() }),
    createdAt: timestamp,
  })
  .meta({ id: "Relationship" });
export type Relationship = z.infer<typeof relationshipSchema>;
