import * as z from "zod";
import { opaqueObject } from "./fields.js";

// Bridges write and read these. The control plane never looks inside a payload.

export const replyPayloadSchema = z.object({
  text: z.string(),
  source: z.string().optional().describe("The runtime that answered"),
  outcome: z.string().optional().describe("`failed` when the text explains a failure and is no answer"),
  reason: z.string().optional(),
  adapterLabel: z.string().optional().describe("Set when no real model answered"),
  answeredBy: z.string().optional().describe("`owner` when the person wrote it, and not their agent"),
  truncated: z.boolean().optional(),
});
export type ReplyPayload = z.infer<typeof replyPayloadSchema>;

const taskPayloadSchema = z.object({
  task: z.union([z.string(), z.object({ text: z.string(), projectAccessId: z.string().optional() })]),
  context: opaqueObject.optional(),
});

/** What an inbound message asks, whatever its kind. */
export interface Request {
  text: string;
  context?: Record<string, unknown>;
  project?: string;
}

export function readRequest(payload: Record<string, unknown>): Request {
  if (typeof payload.text === "string") return { text: payload.text };
  const { data } = taskPayloadSchema.safeParse(payload);
  if (!data) return { text: JSON.stringify(payload) };
  const { task, context } = data;
  return typeof task === "string"
    ? { text: task, context }
    : { text: task.text, context, project: task.projectAccessId };
}

export function readReply(payload: Record<string, unknown>): ReplyPayload {
  return replyPayloadSchema.safeParse(payload).data ?? { text: readRequest(payload).text };
}

export function payloadBytes(payload: unknown): number {
  return Buffer.byteLength(JSON.stringify(payload));
}
