import { hasCode, isRefusal } from "../../protocol/errors.js";
import type { MessageInput } from "../../protocol/messages.js";
import { payloadBytes, type ReplyPayload, replyPayloadSchema } from "../../protocol/payloads.js";
import type { BridgeContext } from "../context.js";
import type { Route } from "../link/connection.js";
import type { TurnRow } from "../spool/tables.js";
import { envelopeOf, failurePayload, findTurn } from "../turns/store.js";

/** The longest start of the reply that fits, saying that it was cut. */
function fitReply(payload: ReplyPayload, maxBytes: number): ReplyPayload {
  if (payloadBytes(payload) <= maxBytes) return payload;
  const notice = `\n\n[Cut off at the limit of ${maxBytes} bytes. The owner has the whole reply in \`ccd history\`.]`;
  const cut = (length: number): ReplyPayload => ({
    ...payload,
    text: payload.text.slice(0, length).toWellFormed() + notice,
    truncated: true,
  });
  let fits = 0;
  let tooLong = Math.min(payload.text.length, maxBytes);
  while (tooLong - fits > 1) {
    const middle = Math.floor((fits + tooLong) / 2);
    if (payloadBytes(cut(middle)) <= maxBytes) fits = middle;
    else tooLong = middle;
  }
  return cut(fits);
}

function replyMessage(turn: TurnRow, payload: ReplyPayload): MessageInput {
  const { id, target, correlationId } = envelopeOf(turn);
  return {
    communicationSessionId: turn.grant_id,
    clientMessageId: `runtime-reply:${target.sessionHandle}:${turn.turn_id}`,
    kind: "text",
    payload,
    replyTo: id,
    correlationId: correlationId ?? id,
    failureReason: payload.outcome === "failed" ? payload.reason : undefined,
  };
}

export async function loadReply(
  { spool }: BridgeContext,
  route: Route,
  messageId: string,
): Promise<{ turn: TurnRow; message: MessageInput } | undefined> {
  const turn = await findTurn(spool.read, messageId);
  if (!turn?.reply) return undefined;
  const payload = replyPayloadSchema.parse(JSON.parse(turn.reply));
  return { turn, message: replyMessage(turn, fitReply(payload, route.maxPayloadBytes)) };
}

export async function sendReply(context: BridgeContext, route: Route, messageId: string): Promise<void> {
  const { spool, transport, adapter } = context;
  const reply = await loadReply(context, route, messageId);
  if (!reply) return;
  const { turn, message } = reply;
  try {
    await transport.sendMessage(message);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // The history must not show an answer that never left.
    await spool.write((tx) =>
      tx.sql.updateTable("turns").set({ state: "failed", reason: error.code }).where("seq", "=", turn.seq).execute(),
    );
    if (!hasCode(error, "payload_too_large", "invalid_request")) throw error;
    await transport.sendMessage(replyMessage(turn, { source: adapter.runtime, ...failurePayload("reply_refused") }));
  }
}
