import type { EventData } from "../protocol/events.js";
import type { BridgeContext } from "./context.js";
import { endGrant } from "./grants.js";
import type { Route } from "./link/connection.js";
import { activeProjects, endProjects } from "./projects/store.js";
import type { SpoolTx } from "./spool/tables.js";
import { dropConversations } from "./turns/conversations.js";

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
  const served = await tx.sql
    .selectFrom("turns")
    .select("peer_principal")
    .where("grant_id", "=", grantId)
    .limit(1)
    .executeTakeFirst();
  const requester = recipientPrincipalId === route.principal_id ? requesterPrincipalId : undefined;
  const principalId = requester ?? served?.peer_principal;
  if (principalId !== undefined) await dropConversations(tx, { principalId });
  // A server that does not say who revoked is taken to mean the owner, which can only narrow access.
  if ((revocation.revokedBy ?? route.principal_id) !== route.principal_id) return;
  // The consent may have been given on an earlier grant that this one renewed.
  const given = (await activeProjects(tx.sql)).filter(
    ({ grant_id, peer_principal }) => grant_id === grantId || (grant_id !== null && peer_principal === requester),
  );
  await endProjects(context, tx, given, "consent_ended");
}
