import { iso, MINUTE } from "../../base/clock.js";
import { audit, grantEntity, SYSTEM } from "../audit/record.js";
import { tellPeople } from "../events/append.js";
import { isTurnOpen, openMessagesOf } from "../messages/message-state.js";
import type { Person, Tx } from "../plane.js";
import type { GrantRow } from "../store/tables.js";
import { TOPIC } from "../topics.js";
import { endGrant } from "./end.js";
import { grantOfParty } from "./find.js";

async function deservesMoreTime(tx: Tx, grant: GrantRow): Promise<boolean> {
  const asks = (await openMessagesOf(tx, grant.id)).filter(isTurnOpen);
  return asks.some((ask) => grant.mode === "always" || ask.turnState === "needs_owner");
}

async function extend(tx: Tx, grant: GrantRow, expiresAt: number): Promise<GrantRow> {
  const changes = { expiresAt, deadline: expiresAt };
  await tx.sql.updateTable("grants").set(changes).where("id", "=", grant.id).execute();
  tx.notify(TOPIC.deadline, String(expiresAt));
  const grantExpiresAt = iso(expiresAt);
  await tellPeople(tx, [grant.requesterId, grant.recipientId], {
    type: "comm.extended",
    data: { communicationSessionId: grant.id, grantExpiresAt },
  });
  await audit(tx, SYSTEM, "comm.extended", grantEntity(grant), { grantExpiresAt });
  return { ...grant, ...changes };
}

/** The grant as it stands now: once its deadline has passed, it is extended by one step or it expires. */
export async function applyDeadline(tx: Tx, grant: GrantRow): Promise<GrantRow> {
  if (grant.deadline === null || grant.deadline > tx.now) return grant;
  if (grant.activatedAt !== null) {
    const until = Math.min(
      tx.now + grant.ttlMinutes * MINUTE,
      grant.activatedAt + tx.settings.maxGrantMinutes * MINUTE,
    );
    if (until > tx.now && (await deservesMoreTime(tx, grant))) return extend(tx, grant, until);
  }
  return endGrant(tx, SYSTEM, grant, "expired");
}

export async function currentGrant(tx: Tx, person: Person, id: string): Promise<GrantRow> {
  return applyDeadline(tx, await grantOfParty(tx, person, id));
}
