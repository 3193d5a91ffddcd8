import type { EventData } from "../protocol/events.js";
import { endGrant } from "./grants.js";
import type { Route } from "./link/connection.js";
import type { SpoolTx } from "./spool/tables.js";
import { dropConversations } from "./turns/conversations.js";

/** Unlike an expiry, a revoke also takes away what the peer's conversations remember. */
export async function applyRevocation(
  tx: SpoolTx,
  revocation: EventData<"comm.revoked">,
  route: Route,
  now: number,
): Promise<void> {
  const { communicationSessionId: grantId, requesterPrincipalId, recipientPrincipalId, endpointId } = revocation;
  await endGrant(tx, grantId, "revoked", now);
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
}
