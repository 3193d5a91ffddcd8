import { audit, messageEntity, SYSTEM } from "../audit/record.js";
import type { Tx } from "../plane.js";
import { TOPIC } from "../topics.js";

/** Records that the endpoint's events in this range of cursors were written to a stream or a poll. */
export async function markDispatched(tx: Tx, endpointId: string, after: number, through: number): Promise<void> {
  const messages = await tx.sql
    .updateTable("messages")
    .set((eb) => ({ status: "dispatched", dispatchedAt: tx.now, revision: eb("revision", "+", 1) }))
    .where("endpointId", "=", endpointId)
    .where("open", "=", 1)
    .where("cursor", ">", after)
    .where("cursor", "<=", through)
    .where("status", "=", "queued")
    .returning(["id", "grantId"])
    .execute();
  for (const message of messages) {
    await audit(tx, SYSTEM, "delivery.dispatched", messageEntity(message), { endpointId });
    tx.notify(TOPIC.messageChanged(message.id));
  }
}
