import type { EventData } from "../protocol/events.js";
import type { BridgeContext } from "./context.js";
import { endGrant } from "./grants.js";
import type { Route } from "./link/connection.js";
import { activeProjects, endProjects } from "./projects/store.js";
import type { SpoolTx } from "./spool/tables.js";
import { dropConversations } from "./turns/conversations.js";
import type { Peer } from "./turns/peer.js";

/** Unlike an expiry, a revoke also takes away what the peer's conversations remember. */
export async function applyRevocation(
  context: BridgeContext,
  tx: SpoolTx,
  revocation: EventData<"comm.revoked">,
  route: Route,
): Promise<void> {
  const { communicationSessionId: grantId, requesterPrincipalId, recipientPrincipalId, endpointId } = revocation;
  await endGrant(context, tx, grantId, "revoked");
  // Only a grant that was active has a route. A withdrawn request takes nothing away.
  if (endpointId === undefined) return;
  if (recipientPrincipalId === route.principal_id && requesterPrincipalId !== undefined) {
    return withdrawConsent(
      context,
      tx,
      { principalId: requesterPrincipalId },
      revocation.revokedBy === route.principal_id,
    );
  }
  // This device requested the grant, or its server names neither the parties nor who revoked.
  const served = await tx.sql
    .selectFrom("turns")
    .select("peer_principal")
    .where("grant_id", "=", grantId)
    .limit(1)
    .executeTakeFirst();
  if (served) await dropConversations(tx, { principalId: served.peer_principal });
  const given = (await activeProjects(tx.sql)).filter(({ grant_id }) => grant_id === grantId);
  await endProjects(context, tx, given, "consent_ended");
}

/** A relationship can be revoked while it has no grant open. */
export async function applyRelationshipRevocation(
  context: BridgeContext,
  tx: SpoolTx,
  revocation: EventData<"relationship.revoked">,
  route: Route,
): Promise<void> {
  if (revocation.recipientPrincipalId !== route.principal_id) return;
  const peer = { principalId: revocation.requesterPrincipalId, deviceId: revocation.requesterDeviceId };
  await withdrawConsent(context, tx, peer, revocation.revokedBy === route.principal_id);
}

async function withdrawConsent(
  context: BridgeContext,
  tx: SpoolTx,
  peer: Partial<Peer>,
  byOwner: boolean,
): Promise<void> {
  await dropConversations(tx, peer);
  if (!byOwner) return;
  // Also those of earlier grants: the one that is revoked may only have renewed the consent.
  const given = (await activeProjects(tx.sql, peer)).filter(({ grant_id }) => grant_id !== null);
  await endProjects(context, tx, given, "consent_ended");
}
