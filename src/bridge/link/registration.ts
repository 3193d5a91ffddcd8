import { VERSION } from "../../base/version.js";
import { CAPABILITY, type Endpoint } from "../../protocol/endpoints.js";
import { isRefusal } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import { endOpenAsks } from "../asks/store.js";
import type { BridgeContext } from "../context.js";
import { activeProjects, endProjects } from "../projects/store.js";
import type { Registration, SpoolTx } from "../spool/tables.js";
import { dropConversations } from "../turns/conversations.js";
import { endOpenTurns } from "../turns/store.js";
import type { Route } from "./connection.js";
import { recoverFromMissedEvents } from "./missed-events.js";

/** Reopens a session of this endpoint if there is one to reopen, so that the grants frozen to it keep working. */
async function openSession(context: BridgeContext, endpoint: Endpoint, stored?: string): Promise<string> {
  const { transport } = context;
  const { endpointId } = endpoint;
  let handle = stored;
  // A new spool does not know which messages already ran. It may adopt a session only where turns are claimed.
  if (handle === undefined && endpoint.server) {
    const published = await transport.getDefaultRoute();
    if (published?.endpointId === endpointId) handle = published.sessionHandle;
  }
  if (handle !== undefined) {
    try {
      await transport.updateSession({ endpointId, sessionHandle: handle }, { state: "idle", allowInbound: true });
      return handle;
    } catch (error) {
      if (!isRefusal(error)) throw error;
    }
  }
  const session = await transport.registerSession(endpointId, {
    label: `${endpoint.runtime} on ${endpoint.deviceId}`.slice(0, LIMITS.nameLength),
    state: "idle",
    deliveryMode: "managed_stream",
    capabilities: { liveInject: true, midTurnSteer: false, replyEvents: true },
    allowInbound: true,
    allowMidTurnSteer: false,
  });
  return session.sessionHandle;
}

function startingCursor({ server }: Endpoint, stored: number | undefined): number {
  if (!server) return stored ?? 0;
  // A cursor beyond the server's newest means that the server went back to a backup.
  const usable = stored !== undefined && stored <= Number(server.latestCursor);
  return Math.max(usable ? stored : Number(server.resumeCursor), Number(server.prunedCursor ?? 0));
}

/** Another runtime, identity or server: nothing that was under way can be finished from the new endpoint. */
async function leaveEndpoint(tx: SpoolTx, now: number): Promise<void> {
  await endOpenAsks(tx, { reason: "route_changed", now });
  await endOpenTurns(tx, { reason: "route_changed", now });
  await dropConversations(tx, {});
  await tx.sql.deleteFrom("grants").execute();
  await tx.sql.deleteFrom("outbox").execute();
}

export interface Registrant {
  server: string;
  /** Announced besides those that every bridge has. */
  capabilities: string[];
}

/** Registers the endpoint and its session, and stores where the stream is to be read from. */
export async function register(
  context: BridgeContext,
  { server, capabilities }: Registrant,
): Promise<{ route: Route; cursor: number }> {
  const { spool, transport, adapter, clock } = context;
  const endpoint = await transport.registerEndpoint({
    runtime: adapter.runtime,
    bridgeVersion: VERSION,
    adapterVersion: adapter.adapterVersion,
    capabilities: [CAPABILITY.peerIsolation, CAPABILITY.turnEvents, ...capabilities],
  });
  const previous = await spool.read.selectFrom("registration").selectAll().executeTakeFirst();
  const stored = previous?.endpoint_id === endpoint.endpointId ? previous : undefined;
  if (stored && stored.cursor < Number(endpoint.server?.prunedCursor)) await recoverFromMissedEvents(context);
  const registration: Registration = {
    server,
    principal_id: endpoint.principalId,
    device_id: endpoint.deviceId,
    endpoint_id: endpoint.endpointId,
    session_handle: await openSession(context, endpoint, stored?.session_handle),
    cursor: startingCursor(endpoint, stored?.cursor),
  };
  await spool.write(async (tx) => {
    if (previous && !stored) {
      await leaveEndpoint(tx, clock.now());
      // On another server, the same ids may be other people's.
      const sameOwner = previous.server === server && previous.principal_id === endpoint.principalId;
      if (!sameOwner) await endProjects(context, tx, await activeProjects(tx.sql), "identity_changed");
    }
    await tx.sql.deleteFrom("registration").execute();
    await tx.sql.insertInto("registration").values(registration).execute();
  });
  if (previous && !stored && previous.device_id === endpoint.deviceId) {
    const abandoned = { endpointId: previous.endpoint_id, sessionHandle: previous.session_handle };
    // A courtesy to peers whose grants are frozen to it. Those grants run out in any case.
    await transport.updateSession(abandoned, { state: "closed" }).catch(() => {});
  }
  const { cursor, ...identity } = registration;
  const maxPayloadBytes = endpoint.server?.maxPayloadBytes ?? LIMITS.baselinePayloadBytes;
  return { route: { ...identity, extended: endpoint.server !== undefined, maxPayloadBytes }, cursor };
}
