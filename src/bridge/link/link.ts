import { backoffMs } from "../../base/backoff.js";
import { SECOND } from "../../base/clock.js";
import { sleep } from "../../base/waker.js";
import { CcdError, messageOf } from "../../protocol/errors.js";
import type { StreamEvent } from "../../protocol/events.js";
import type { BridgeContext } from "../context.js";
import type { Route } from "./connection.js";
import { keepAlive, keepRoute, publishRoute } from "./heartbeat.js";
import { type Registrant, register } from "./registration.js";

/** A connection that lasted this long, or brought events, was sound, so its loss starts the backoff over. */
const SOUND_AFTER = 10 * SECOND;

export interface LinkOptions extends Registrant {
  /** Resolves once the events and their cursor are stored. */
  receive(events: StreamEvent[], route: Route): Promise<void>;
}

/** One connection, from registering until it is lost. */
async function connect(context: BridgeContext, { receive, ...registrant }: LinkOptions): Promise<void> {
  const { connection, transport, log } = context;
  const { route, cursor } = await register(context, registrant);
  const first = connection.route?.session_handle !== route.session_handle;
  await (first ? publishRoute : keepRoute)(context, route);

  const lost = new AbortController();
  const close = (): void => lost.abort();
  context.signal.throwIfAborted();
  context.signal.addEventListener("abort", close);
  const { signal } = lost;
  keepAlive(context, route, signal).catch((error: unknown) => lost.abort(error));
  try {
    for await (const events of transport.subscribe({ endpointId: route.endpoint_id, cursor: String(cursor), signal })) {
      if (signal.aborted) break;
      if (!connection.online) {
        if (connection.problem) log.info("Connected.");
        connection.up(route);
      }
      if (events.length > 0) await receive(events, route);
    }
    signal.throwIfAborted();
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    context.signal.removeEventListener("abort", close);
    close();
  }
}

function reportOutage({ connection, log }: BridgeContext, error: unknown): void {
  const known = error instanceof CcdError ? error : undefined;
  const problem = { code: known?.code ?? "internal_error", text: [messageOf(error), known?.next].join(" ").trim() };
  if (problem.code !== connection.problem?.code) log.warn(`Offline, and trying again. ${problem.text}`);
  connection.down(problem);
}

/** Keeps the bridge registered and listening until it closes, whatever the server and the network do. */
export async function runLink(context: BridgeContext, options: LinkOptions): Promise<void> {
  const { clock, signal } = context;
  let failures = 0;
  while (!signal.aborted) {
    const started = clock.now();
    let failure: unknown;
    const receive: LinkOptions["receive"] = async (events, route) => {
      await options.receive(events, route);
      failures = 0;
    };
    try {
      // A feed that ends by itself is no outage: if the server is gone, the next registration says so.
      await connect(context, { ...options, receive });
    } catch (error) {
      failure = error;
      if (!signal.aborted) reportOutage(context, error);
    }
    failures = clock.now() - started > SOUND_AFTER ? 1 : failures + 1;
    await sleep(clock, backoffMs(failures, failure), signal);
  }
}
