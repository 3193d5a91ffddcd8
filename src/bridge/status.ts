import { VERSION } from "../base/version.js";
import type { BridgeStatus } from "../protocol/local-api/bridge.js";
import { OPEN_ASK_STATES } from "./asks/store.js";
import type { BridgeContext } from "./context.js";
import { isPaused } from "./owner/pause.js";
import { adapterLabel } from "./turns/ending.js";

export async function bridgeStatus(
  { spool, adapter, connection }: BridgeContext,
  place: Pick<BridgeStatus, "spool" | "server" | "workspace">,
): Promise<BridgeStatus> {
  const count = spool.read.fn.countAll<number>().as("count");
  const turns = spool.read.selectFrom("turns").select(count);
  const asks = spool.read.selectFrom("asks").select(count);
  const approvals = spool.read.selectFrom("approvals").select(count);
  const { route } = connection;
  return {
    pid: process.pid,
    version: VERSION,
    ...place,
    runtime: adapter.runtime,
    adapterLabel: adapterLabel(adapter),
    online: connection.online,
    paused: await isPaused(spool.read),
    problem: connection.problem,
    route: route && {
      principalId: route.principal_id,
      deviceId: route.device_id,
      endpointId: route.endpoint_id,
      sessionHandle: route.session_handle,
    },
    turnsRunning: (await turns.where("state", "=", "running").executeTakeFirstOrThrow()).count,
    turnsQueued: (await turns.where("state", "=", "queued").executeTakeFirstOrThrow()).count,
    approvalsPending: (await approvals.where("state", "=", "pending").executeTakeFirstOrThrow()).count,
    asksOpen: (await asks.where("state", "in", OPEN_ASK_STATES).executeTakeFirstOrThrow()).count,
  };
}
