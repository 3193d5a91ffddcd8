import * as z from "zod";
import { opaqueObject, timestamp } from "./fields.js";

export const auditRowSchema = z
  .object({
    id: z.number(),
    actorPrincipalId: z.string(),
    action: z.string(),
    entityType: z.string(),
    entityId: z.string(),
    metadata: opaqueObject,
    createdAt: timestamp,
  })
  .meta({ id: "AuditRow" });
export type AuditRow = z.infer<typeof auditRowSchema>;
