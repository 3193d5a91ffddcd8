import * as z from "zod";
import type { RuntimeFailure, TurnResult } from "../adapter.js";

export const LOG_IN = "Run `codex login`, or pipe an API key into `codex login --with-api-key`.";

const errorSchema = z.object({
  message: z.string(),
  additionalDetails: z.string().nullish(),
  codexErrorInfo: z
    .union([z.string(), z.record(z.string(), z.object({ httpStatusCode: z.number().nullish() }))])
    .nullish()
    .catch(null),
});
type CodexError = z.infer<typeof errorSchema>;

function notification<M extends string, S extends z.ZodRawShape>(method: M, shape: S) {
  return z.object({ method: z.literal(method), params: z.object({ threadId: z.string() }).and(z.object(shape)) });
}

const item = z.object({ type: z.string(), text: z.string().optional() });
const tokens = z.object({ totalTokens: z.number() });

/** The notifications that matter to us. Any other is skipped. */
export const notificationSchema = z.discriminatedUnion("method", [
  notification("turn/started", { turn: z.object({ id: z.string() }) }),
  notification("item/started", { item }),
  notification("item/completed", { item }),
  notification("item/agentMessage/delta", { delta: z.string() }),
  notification("thread/tokenUsage/updated", {
    turnId: z.string(),
    tokenUsage: z.object({ total: tokens, last: tokens }),
  }),
  notification("error", { error: errorSchema, willRetry: z.boolean() }),
  // An ending that was not understood must still end the turn, as a failure.
  notification("turn/completed", {
    turn: z.object({ status: z.string(), error: errorSchema.nullish() }).catch({ status: "unknown" }),
  }),
]);
export type Notification = z.infer<typeof notificationSchema>;

export function failureOf({ message, additionalDetails, codexErrorInfo: info }: CodexError): TurnResult {
  const kind = typeof info === "string" ? info : "";
  const status = typeof info === "object" ? Object.values(info ?? {})[0]?.httpStatusCode : undefined;
  const detail = `${message} ${additionalDetails ?? ""}`.trim();
  const failed = (reason: RuntimeFailure, next: string): TurnResult => ({ outcome: "failed", reason, detail, next });
  if (status === 401 || kind === "unauthorized") return failed("runtime_logged_out", LOG_IN);
  if (status === 429 || /(Limit|Budget)Exceeded$/.test(kind)) {
    return failed("runtime_quota_exceeded", "Wait for Codex's limit to reset, or add credit.");
  }
  if (kind === "contextWindowExceeded") {
    return failed("runtime_context_exceeded", "Nothing: the next ask starts a fresh conversation.");
  }
  return failed("runtime_error", "See whether `codex` answers you in a terminal.");
}
