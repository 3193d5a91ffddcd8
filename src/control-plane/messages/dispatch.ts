import { prepared } from "../../db/prepared.js";
import { audit, messageEntity, SYSTEM } from "../audit/record.js";
import type { Tx } from "../plane.js";
import type { Tables } from "../store/tables.js";
import { TOPIC } from "../topics.js";

export interface CursorRange {
  endpointId: string;
  after: number;
  through: number;
}

const markQueued = prepared<Tables, CursorRange & { now: number }>()((sql, slot) =>
  sql
    .updateTable("messages")
    .set((eb) => ({ status: "dispatched", dispatchedAt: slot("now"), revision: eb("revision", "+", 1) }))
    .where("endpointId", "=", slot("endpointId"))
    .where("open", "=", 1)
    .where("cursor", ">", slot("after"))
    .where("cursor", "<=", slot("through"))
    .where("status", "=", "queued")
    .returning(["id", "grantId"]),
);

/** Records that the endpoint's events in this range of cursors were written to a stream or a poll. */
export async function markDispatched(tx: Tx, range: CursorRange): Promise<void> {
  const { endpointId } = range;
  const messages = await markQueued(tx.sql, { ...range, now: tx.now });
  for (const message of messages) {
    await audit(tx, SYSTEM, "delivery.dispatched", messageEntity(message), { endpointId });
    tx.notify(TOPIC.messageChanged(message.id));
  }
}
