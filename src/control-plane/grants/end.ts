import { grantStateCode, isDeliveryFinal } from "../../protocol/states.js";
import { audit, grantEntity } from "../audit/record.js";
import { tellPeople } from "../events/append.js";
import { changeMessage, isTurnOpen, type MessageChanges, openMessagesOf } from "../messages/message-state.js";
import type { Person, Tx } from "../plane.js";
import type { GrantRow } from "../store/tables.js";
import { type Ending, endingEvent } from "./grant-events.js";

async function endOpenMessages(tx: Tx, grantId: string, ending: "revoked" | "expired"): Promise<void> {
  const code = grantStateCode(ending);
  for (const message of await openMessagesOf(tx, grantId)) {
    // An answer that was given in time is still owed to its asker.
    if (ending === "expired" && message.replyTo !== null) continue;
    const delivery: MessageChanges = { status: ending, resultCode: code, terminalAt: tx.now };
    const turn: MessageChanges = { turnState: "failed", turnReason: code };
    await changeMessage(tx, message, {
      ...(isDeliveryFinal(message.status) ? {} : delivery),
      ...(isTurnOpen(message) ? turn : {}),
    });
  }
}

/** Ends a pending or active grant with everything that is open on it. */
export async function endGrant(tx: Tx, actor: Person, grant: GrantRow, ending: Ending): Promise<GrantRow> {
  const changes = { status: ending, deadline: null, revokedAt: ending === "revoked" ? tx.now : null };
  await tx.sql.updateTable("grants").set(changes).where("id", "=", grant.id).execute();
  if (ending !== "declined") await endOpenMessages(tx, grant.id, ending);
  const audience = ending === "declined" ? [grant.requesterId] : [grant.requesterId, grant.recipientId];
  await tellPeople(tx, audience, endingEvent(grant, ending, actor, tx.now));
  await audit(tx, actor, `comm.${ending}`, grantEntity(grant));
  return { ...grant, ...changes };
}
