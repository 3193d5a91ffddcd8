import * as z from "zod";
import { ackInputSchema } from "./delivery.js";
import { name } from "./fields.js";
import { LIMITS } from "./limits.js";
import { messageInputSchema } from "./messages.js";

const batchItemSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ack"), messageId: name, ack: ackInputSchema }),
  z.object({ type: z.literal("send"), message: messageInputSchema }),
]);
export type BatchItem = z.infer<typeof batchItemSchema>;

export const batchSchema = z.object({ items: z.array(batchItemSchema).max(LIMITS.batchItems) });
