import type { EventData } from "../../protocol/events.js";
import type { Envelope } from "../../protocol/messages.js";
import { type ReplyPayload, readReply, replyPayloadSchema } from "../../protocol/payloads.js";
import { enqueueAck } from "../outbox/store.js";
import type { AskRow, SpoolTx } from "../spool/tables.js";
import { type AskEnding, endAsk, findAsk, findAskByMessage, isOpen, updateAsk } from "./store.js";

export function failureOf(reply: ReplyPayload): string | undefined {
  return reply.outcome === "failed" ? (reply.reason ?? "runtime_error") : undefined;
}

function endingOf(reply: ReplyPayload, now: number): AskEnding {
  return { now, reply, reason: failureOf(reply) };
}

/** Stores a reply and acknowledges it. It costs no turn. */
export async function receiveReply(
  tx: SpoolTx,
  envelope: Envelope & { replyTo: string; grantId: string },
  now: number,
): Promise<void> {
  const { id, replyTo, grantId, senderPrincipalId: peer } = envelope;
  const reply = readReply(envelope.payload);
  const ask = await findAskByMessage(tx.sql, replyTo);
  if (ask && isOpen(ask) && ask.peer === peer && ask.grant_id === grantId) {
    await endAsk(tx, ask, endingOf(reply, now));
  } else {
    await tx.sql
      .insertInto("stray_replies")
      .values({
        message_id: id,
        reply_to: replyTo,
        grant_id: grantId,
        peer,
        payload: JSON.stringify(reply),
        created_at: now,
      })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  await enqueueAck(tx, grantId, id, "device_ack");
  await enqueueAck(tx, grantId, id, "runtime_ack");
}

/** Ends an ask with the reply that arrived before its receipt did. False when there is none. */
export async function adoptEarlyReply(
  tx: SpoolTx,
  ask: AskRow,
  sent: { messageId: string; grantId: string },
  now: number,
): Promise<boolean> {
  const early = await tx.sql
    .selectFrom("stray_replies")
    .selectAll()
    .where((where) => where.and({ reply_to: sent.messageId, grant_id: sent.grantId, peer: ask.peer }))
    .executeTakeFirst();
  if (!early) return false;
  await tx.sql.deleteFrom("stray_replies").where("message_id", "=", early.message_id).execute();
  await endAsk(tx, ask, endingOf(replyPayloadSchema.parse(JSON.parse(early.payload)), now));
  return true;
}

/** Applies what the server says of an ask's turn when no reply will say it. */
export async function applyTurnToAsk(tx: SpoolTx, news: EventData<"message.turn">, now: number): Promise<void> {
  const ask = await findAsk(tx.sql, news.clientMessageId);
  if (!ask || !isOpen(ask) || (ask.message_id ?? news.messageId) !== news.messageId) return;
  const { state, reason } = news.turn;
  if (state === "failed" || state === "cancelled") return endAsk(tx, ask, { now, reason: reason ?? "runtime_error" });
  await updateAsk(tx, ask.id, { waiting_for: state === "needs_owner" ? "needs_owner" : "runtime" });
}
