import type { Tx } from "../plane.js";
import type { MessageRow } from "../store/tables.js";
import { TOPIC } from "../topics.js";

/** Its question goes with it: the server keeps that text only while the owner may need to read it. */
export async function clearApproval(tx: Tx, message: MessageRow): Promise<void> {
  await tx.sql.deleteFrom("approvals").where("messageId", "=", message.id).execute();
  tx.notify(TOPIC.news(message.recipientId));
}
