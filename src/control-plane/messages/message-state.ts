import { updateRows } from "../../db/prepared.js";
import type { TurnStatus } from "../../protocol/delivery.js";
import { isDeliveryFinal, isTurnOver } from "../../protocol/states.js";
import { clearApproval } from "../oversight/clear-approval.js";
import type { Tx, View } from "../plane.js";
import type { MessageRow } from "../store/tables.js";
import { TOPIC } from "../topics.js";

export type MessageChanges = Partial<Omit<MessageRow, "position" | "id" | "open" | "revision">>;

export function isTurnOpen({ turnState }: MessageRow): boolean {
  return turnState !== null && !isTurnOver(turnState);
}

export function turnOf({ turnState, turnReason, replyMessageId }: MessageRow): TurnStatus | undefined {
  if (turnState === null) return undefined;
  return { state: turnState, reason: turnReason ?? undefined, replyMessageId: replyMessageId ?? undefined };
}

export function openMessagesOf({ sql }: View, grantId: string): Promise<MessageRow[]> {
  return sql.selectFrom("messages").selectAll().where("grantId", "=", grantId).where("open", "=", 1).execute();
}

/** The columns that fail a delivery, unless it is final already. */
export function failedDelivery(message: MessageRow, resultCode: string, now: number): MessageChanges {
  return isDeliveryFinal(message.status) ? {} : { status: "failed", resultCode, terminalAt: now };
}

/** Changes a delivery or turn, and wakes those who wait on it. */
export async function changeMessage<Row extends MessageRow>(
  tx: Tx,
  message: Row,
  changes: MessageChanges,
): Promise<Row> {
  const changed = { ...message, ...changes };
  const derived = {
    open: Number(!isDeliveryFinal(changed.status) || isTurnOpen(changed)),
    revision: message.revision + 1,
  };
  await updateRows(tx.sql, "messages", { position: message.position }, { ...changes, ...derived });
  if (message.turnState === "needs_owner" && changed.turnState !== "needs_owner") await clearApproval(tx, message);
  tx.notify(TOPIC.messageChanged(message.id));
  for (const id of [message.senderId, message.recipientId]) tx.notify(TOPIC.news(id));
  return { ...changed, ...derived };
}
