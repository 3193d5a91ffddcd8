import * as z from "zod";
import type { RuntimeFailure, TurnResult } from "../adapter.js";

export const LOG_IN = "Run `claude auth login`, or give the bridge ANTHROPIC_API_KEY.";

const count = z.number().catch(0);
const optionalText = z.string().optional().catch(undefined);

// Every field has a fallback, because a result that was not understood must still end the turn, as a failure.
const resultSchema = z.object({
  type: z.literal("result"),
  is_error: z.boolean().catch(true),
  terminal_reason: optionalText,
  result: optionalText,
  errors: z.array(z.string()).catch([]),
  api_error_status: z.number().optional().catch(undefined),
  // Unlike `usage`, this covers compaction and an interrupted request.
  model_usage_since_last_result: z
    .record(
      z.string(),
      z.object({
        inputTokens: count,
        outputTokens: count,
        cacheReadInputTokens: count,
        cacheCreationInputTokens: count,
      }),
    )
    .optional()
    .catch(undefined),
});
type ResultEvent = z.infer<typeof resultSchema>;

/** The lines that matter to us. Any other is skipped. */
export const eventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("command_lifecycle"), command_uuid: z.string(), state: z.string() }),
  z.object({ type: z.literal("system"), subtype: z.literal("init"), tools: z.array(z.string()) }),
  z.object({
    type: z.literal("stream_event"),
    event: z.object({ type: z.string(), delta: z.object({ text: z.string().optional() }).optional() }),
  }),
  z.object({ type: z.literal("assistant"), error: optionalText }),
  z.object({ type: z.literal("rate_limit_event"), rate_limit_info: z.object({ resetsAt: z.number().max(1e11) }) }),
  resultSchema,
  z.object({
    type: z.literal("control_request"),
    request_id: z.string(),
    request: z.object({ subtype: z.string(), message: z.unknown().optional() }),
  }),
  z.object({
    type: z.literal("control_response"),
    response: z.object({
      request_id: z.string(),
      error: optionalText,
      response: z.object({ account: z.object({ email: optionalText }).optional() }).nullish(),
    }),
  }),
]);
export type ClaudeEvent = z.infer<typeof eventSchema>;

export function tokensOf(result: ResultEvent): number | undefined {
  const usage = result.model_usage_since_last_result;
  return usage && Object.values(usage).reduce((sum, model) => Object.values(model).reduce((a, b) => a + b, sum), 0);
}

/** An error also has the subtype "success", with its message where the answer would be. */
export function answerOf(result: ResultEvent): string | undefined {
  return !result.is_error && result.terminal_reason === "completed" ? result.result : undefined;
}

/** `error` comes from the turn's last assistant event, and `resetsAt` is in seconds. */
export function failureOf(result: ResultEvent, error?: string, resetsAt?: number): TurnResult {
  const detail = result.result || result.errors.join("; ") || `The turn ended as ${result.terminal_reason}.`;
  const failed = (reason: RuntimeFailure, next: string): TurnResult => ({ outcome: "failed", reason, detail, next });
  if (error === "authentication_failed" || result.api_error_status === 401) return failed("runtime_logged_out", LOG_IN);
  if (error === "rate_limit" || error === "billing_error" || result.api_error_status === 429) {
    const when = resetsAt === undefined ? "" : ` at ${new Date(resetsAt * 1000).toISOString()}`;
    return failed("runtime_quota_exceeded", `Wait for Claude's limit to reset${when}, or add credit.`);
  }
  if (["prompt_too_long", "blocking_limit"].includes(result.terminal_reason ?? "")) {
    return failed("runtime_context_exceeded", "Nothing: the next ask starts a fresh conversation.");
  }
  return failed("runtime_error", "See whether `claude` answers you in a terminal.");
}
