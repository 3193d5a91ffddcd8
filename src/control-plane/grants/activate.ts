import { iso, MINUTE } from "../../base/clock.js";
import { CcdError } from "../../protocol/errors.js";
import type { ConsentMode } from "../../protocol/grants.js";
import { audit, grantEntity } from "../audit/record.js";
import { requireDefaultRoute } from "../endpoints/default-route.js";
import { findSession, type HostedSession, requireInbound } from "../endpoints/sessions.js";
import { tellPeople } from "../events/append.js";
import type { Person, Tx, View } from "../plane.js";
import type { GrantRow } from "../store/tables.js";
import { TOPIC } from "../topics.js";
import { usableOffer } from "./offers.js";

async function requireUngranted({ sql, now }: View, recipientId: string, sessionHandle: string): Promise<void> {
  const holder = await sql
    .selectFrom("grants")
    .select("id")
    .where("recipientId", "=", recipientId)
    .where("status", "=", "active")
    .where("sessionHandle", "=", sessionHandle)
    .where("expiresAt", ">", now)
    .executeTakeFirst();
  if (!holder) return;
  throw new CcdError("runtime_session_already_granted", "The session serves one grant at a time, and has one.", {
    next: `ccd connect revoke ${holder.id}`,
  });
}

/** The session that a pending request would be frozen to now. It only reads, so a refusal leaves nothing behind. */
export async function sessionToFreeze(view: View, grant: GrantRow): Promise<HostedSession> {
  const { sessionHandle } = grant.offerId
    ? await usableOffer(view, grant.offerId, grant.recipientId, grant.requesterId)
    : await requireDefaultRoute(view, grant.recipientId, 409);
  const session = await findSession(view, sessionHandle);
  if (!session) throw new CcdError("session_not_found", "The route's session no longer exists.");
  requireInbound(session);
  if (!session.isolatesPeers) await requireUngranted(view, grant.recipientId, sessionHandle);
  return session;
}

export async function activate(
  tx: Tx,
  actor: Person,
  grant: GrantRow,
  session: HostedSession,
  consent: { mode: ConsentMode; relationshipId?: string },
): Promise<GrantRow> {
  const expiresAt = tx.now + Math.min(grant.ttlMinutes, tx.settings.maxGrantMinutes) * MINUTE;
  const route = { endpointId: session.endpointId, sessionHandle: session.handle };
  const changes = {
    status: "active" as const,
    ...route,
    recipientDeviceId: session.deviceId,
    mode: consent.mode,
    relationshipId: consent.relationshipId ?? null,
    activatedAt: tx.now,
    expiresAt,
    deadline: expiresAt,
  };
  await tx.sql.updateTable("grants").set(changes).where("id", "=", grant.id).execute();
  tx.notify(TOPIC.deadline, String(expiresAt));
  await tellPeople(tx, [grant.requesterId, grant.recipientId], {
    type: "comm.activated",
    data: {
      communicationSessionId: grant.id,
      ...route,
      ...consent,
      boundClientMessageId: consent.mode === "once" ? (grant.firstAskId ?? undefined) : undefined,
      activatedAt: iso(tx.now),
      grantExpiresAt: iso(expiresAt),
    },
  });
  await audit(tx, actor, "comm.activated", grantEntity(grant), { ...route, ...consent });
  return { ...grant, ...changes };
}
