import { type Message, Role, type SendMessageRequest } from "@a2a-js/sdk";
import { ContentTypeNotSupportedError, PushNotificationNotSupportedError } from "@a2a-js/sdk/errors";
import * as z from "zod";
import { sha256 } from "../base/ids.js";
import { parseInput } from "../base/json-body.js";
import { storedText } from "../protocol/fields.js";
import { LIMITS } from "../protocol/limits.js";
import { type AskInput, askInputSchema } from "../protocol/local-api/asks.js";
import { TEXT, taskPrefix } from "./task.js";

export const historyLength = z.number().int().min(0).optional();

const requestSchema = z.object({
  message: z.object({
    // With its prefix, it must fit an ask's id.
    messageId: storedText(128),
    contextId: z.string().max(LIMITS.nameLength),
    role: z.literal(Role.ROLE_USER, "must be ROLE_USER"),
    parts: z.array(z.unknown()).min(1),
    metadata: z.object({ ccd: askInputSchema.pick({ project: true, context: true }).strict().optional() }).optional(),
  }),
  configuration: z.object({ historyLength }).optional(),
});

function textOf({ content }: Message["parts"][number]): string {
  if (content?.$case === "text") return content.value;
  throw new ContentTypeNotSupportedError("Only text parts are taken. A context capsule goes in metadata.ccd.context.");
}

export function askInputOf(request: SendMessageRequest, principalId: string): AskInput {
  const { messageId, contextId, metadata } = parseInput(requestSchema, request).message;
  const { acceptedOutputModes = [], taskPushNotificationConfig } = request.configuration ?? {};
  if (taskPushNotificationConfig) throw new PushNotificationNotSupportedError();
  if (acceptedOutputModes.length > 0 && !acceptedOutputModes.some((mode) => /^(text\b|\*\/\*)/i.test(mode))) {
    throw new ContentTypeNotSupportedError(`Answers are ${TEXT}, which acceptedOutputModes leaves out.`);
  }
  const id = taskPrefix(principalId) + messageId;
  return {
    ...metadata?.ccd,
    to: principalId,
    task: (request.message?.parts ?? []).map(textOf).join("\n\n"),
    clientMessageId: id,
    // Derived, not drawn, so that a retry is the same ask.
    correlationId: contextId || `ctx_${sha256(id).slice(0, 16)}`,
  };
}
