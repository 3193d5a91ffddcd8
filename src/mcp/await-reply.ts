import { watchAsk } from "../client/bridge-session.js";
import type { Ask } from "../protocol/local-api/asks.js";
import type { ToolCall } from "./call.js";
import { describeWait, type Reply, replyOf } from "./reply.js";

/** Waits until the ask is over or the call must return. A bridge that restarts in between costs nothing. */
export async function awaitReply(call: ToolCall, stored: Ask, offset?: number): Promise<Reply> {
  let ask = call.reports(stored);
  const updates = ask.state === "open" ? watchAsk(call.options.bridge, ask.id, call.waiting) : [];
  for await (const update of updates) {
    if (update.type === "ask") ask = update.ask;
    if (update.type === "away") ask = { ...ask, waiting: { for: "bridge_not_running", text: "" } };
    if (ask.state === "open") call.progress(describeWait(ask.waiting?.for).text);
  }
  return replyOf(call.reports(ask), { offset });
}
