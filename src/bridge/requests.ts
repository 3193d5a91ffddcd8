import { inertLine } from "../base/terminal-text.js";
import type { EventData } from "../protocol/events.js";
import type { BridgeContext } from "./context.js";
import { noteGrant } from "./grants.js";
import type { SpoolTx } from "./spool/tables.js";

/** Who waits for this device's owner on a grant, if anyone still does. */
async function pendingRequester(sql: SpoolTx["sql"], id: string): Promise<string | undefined> {
  const grant = await sql.selectFrom("grants").selectAll().where("id", "=", id).executeTakeFirst();
  return grant?.status === "pending" ? (grant.requester ?? undefined) : undefined;
}

export async function announceRequest(
  context: BridgeContext,
  tx: SpoolTx,
  request: EventData<"comm.request">,
): Promise<void> {
  const id = request.communicationSessionId;
  const person = request.requesterHandle ? `@${request.requesterHandle}` : request.requesterPrincipalId;
  const requester = inertLine(`${person} (${request.requesterDeviceName ?? request.requesterDeviceId})`);
  await noteGrant(tx, { id, status: "pending", deadline: request.requestExpiresAt, requester });
  tx.afterCommit(() => {
    // A backlog may hold the request's end as well.
    pendingRequester(context.spool.read, id).then(
      (waiting) =>
        waiting && context.tellOwner(`${waiting} wants to ask your agent`, `To allow it: ccd accept ${inertLine(id)}`),
      () => {},
    );
  });
}

export async function announceExpiry(context: BridgeContext, tx: SpoolTx, id: string): Promise<void> {
  const requester = await pendingRequester(tx.sql, id);
  if (requester === undefined) return;
  tx.afterCommit(() => context.tellOwner(`The request from ${requester} expired`, "Nobody answered it in time."));
}
