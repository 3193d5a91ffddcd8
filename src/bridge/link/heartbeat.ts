import { SECOND } from "../../base/clock.js";
import { sleep } from "../../base/waker.js";
import { CcdError } from "../../protocol/errors.js";
import type { BridgeContext } from "../context.js";
import { checkOverdueGrants } from "../grants.js";
import type { Route } from "./connection.js";

const TICK = 5 * SECOND;
/** The server counts an endpoint as offline after a minute without one. */
const BEAT = 18 * SECOND;
/** A tick that comes this late was not late: the machine slept, and its sockets are dead without knowing it. */
const SLEEP_GAP = 30 * SECOND;

export async function publishRoute({ transport }: BridgeContext, route: Route): Promise<void> {
  await transport.setDefaultRoute({ endpointId: route.endpoint_id, sessionHandle: route.session_handle });
}

/** Takes the default route when nobody serves it. A person's other live bridge keeps it, so two never fight. */
export async function keepRoute(context: BridgeContext, route: Route): Promise<void> {
  const published = await context.transport.getDefaultRoute();
  if (!published || published.available === false) await publishRoute(context, route);
}

/** Runs until aborted, and rejects when the connection should be made anew. */
export async function keepAlive(context: BridgeContext, route: Route, signal: AbortSignal): Promise<void> {
  const { clock, transport } = context;
  let lastBeat = clock.now();
  for (;;) {
    const before = clock.now();
    await sleep(clock, TICK, signal);
    if (signal.aborted) return;
    if (Math.abs(clock.now() - before) > SLEEP_GAP) {
      throw new CcdError("server_unreachable", "The clock jumped, as it does after sleep.");
    }
    if (Math.abs(clock.now() - lastBeat) < BEAT) continue;
    lastBeat = clock.now();
    await transport.heartbeat(route.endpoint_id);
    await keepRoute(context, route);
    await checkOverdueGrants(context);
  }
}
