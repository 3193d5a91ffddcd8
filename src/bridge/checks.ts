import { SECOND } from "../base/clock.js";
import { newId } from "../base/ids.js";
import { Waker, within } from "../base/waker.js";
import { CcdError, messageOf } from "../protocol/errors.js";
import type { Check } from "../protocol/local-api/bridge.js";
import { describeReason } from "../protocol/reasons.js";
import type { BridgeContext } from "./context.js";
import type { Route } from "./link/connection.js";
import { TOPIC } from "./spool/topics.js";
import type { Scheduler } from "./turns/scheduler.js";

const PATIENCE = 5 * SECOND;

async function check(name: string, next: string, prove: () => Promise<string>): Promise<Check> {
  try {
    return { name, ok: true, detail: await prove() };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error), next: (error instanceof CcdError && error.next) || next };
  }
}

function onlineRoute({ connection }: BridgeContext): Route {
  if (connection.online && connection.route) return connection.route;
  throw new Error(`The bridge is offline. ${connection.problem?.text ?? "It is still connecting."}`);
}

async function proveSpool({ spool }: BridgeContext): Promise<string> {
  const id = newId("check");
  await spool.write((tx) => tx.sql.insertInto("grants").values({ id, status: "expired" }).execute());
  await spool.write((tx) => tx.sql.deleteFrom("grants").where("id", "=", id).execute());
  return "A write reached the disk.";
}

async function proveWrite(context: BridgeContext): Promise<string> {
  const beat = context.transport.heartbeat(onlineRoute(context).endpoint_id).then(() => true);
  if (await within(context.clock, PATIENCE, beat)) return "The server took a write from this bridge.";
  throw new Error(`A write got no answer in ${PATIENCE / SECOND} seconds.`);
}

async function proveStream(context: BridgeContext): Promise<string> {
  const { transport, spool, clock } = context;
  const route = onlineRoute(context);
  if (!route.extended || !transport.probe) return "The event stream is open. This server offers no probe to prove it.";
  const nonce = newId("probe");
  const heard = new Waker(clock);
  const unsubscribe = spool.notifier.subscribe(TOPIC.probe, (back) => back === nonce && heard.wake());
  try {
    const trip = transport.probe(route.endpoint_id, nonce).then(() => heard.wait(context.signal, PATIENCE));
    if (await within(clock, PATIENCE, trip)) return "A probe went from the server into this spool.";
    throw new Error(`A probe did not come back in ${PATIENCE / SECOND} seconds.`);
  } finally {
    unsubscribe();
  }
}

/** A login can be present and still be refused, and a quota shows only in use, so the last turn has a say. */
function lastTurnCheck({ lastProblem }: Scheduler): Check[] {
  if (!lastProblem) return [];
  const detail = [`The last turn failed. ${describeReason(lastProblem.reason)}`, lastProblem.detail].join(" ").trim();
  const next = [lastProblem.next, "The next answered ask, or restarting the bridge, clears this."].join(" ").trim();
  return [{ name: "last_turn", ok: false, detail, next }];
}

export async function runChecks(context: BridgeContext, scheduler: Scheduler): Promise<Check[]> {
  const network = "Check the server's log, and any proxy or firewall between here and there.";
  const checks = await Promise.all([
    check("spool", "Free some disk space, and check the spool's permissions.", () => proveSpool(context)),
    check("outgoing_write", network, () => proveWrite(context)),
    check("incoming_route", network, () => proveStream(context)),
    context.adapter.check?.() ?? [],
  ]);
  return [...checks.flat(), ...lastTurnCheck(scheduler)];
}
