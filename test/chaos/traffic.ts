import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { bridgeClient } from "../../src/client/bridge-client.js";
import { serverClient } from "../../src/client/server-client.js";
import { hasCode, isRefusal } from "../../src/protocol/errors.js";
import { askRoutes } from "../../src/protocol/local-api/asks.js";
import { grantRoutes } from "../../src/protocol/routes/grants.js";

/** Asks that one person keeps open with another. */
const WINDOW = 4;
/** An ask that is open for this long counts as one that never ends. */
const PATIENCE = 120_000;

/** Tries again, as a person would, until there is a verdict. A refusal resolves to undefined. */
async function insist(work) {
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(50)) {
    try {
      return await work();
    } catch (error) {
      if (isRefusal(error) && !hasCode(error, "bridge_not_running", "unauthorized")) return undefined;
    }
  }
  return undefined;
}

async function atBridge({ spool }, work) {
  return insist(async () => {
    const bridge = bridgeClient(spool, "owner");
    return work(bridge).finally(() => bridge.close());
  });
}

/** Everyone asks everyone else, through their own bridge, and owners accept whatever is requested. */
export function startTraffic({ url, people }) {
  const clients = new Map(people.map(({ id, token }) => [id, serverClient({ baseUrl: url, token })]));
  onTestFinished(() => Promise.all([...clients.values()].map((client) => client.close())));
  const onGrant = (person, route, id, body) =>
    insist(() => clients.get(person.id).call(route, { params: { id }, body }));
  const lanes = people.flatMap((asker) => people.filter((owner) => owner !== asker).map((owner) => ({ asker, owner })));
  const accepting = new Set();
  /** In the order in which their bridges accepted them. */
  const asks = [];

  async function follow(lane, record) {
    const call = { params: { id: record.id }, timeoutMs: 0, signal: AbortSignal.timeout(PATIENCE) };
    await atBridge(lane.asker, async (bridge) => {
      for await (const updates of bridge.stream(askRoutes.watch, call)) {
        for (const { ask } of updates.filter(({ type }) => type === "ask")) {
          if (ask.messageId) lane.grantId = ask.grantId;
          if (ask.state !== "open") return record.endings.push(ask);
          if (ask.waiting.for !== "consent" || accepting.has(ask.grantId)) continue;
          const mode = accepting.add(ask.grantId).size % 2 ? "timed" : "always";
          void onGrant(lane.owner, grantRoutes.accept, ask.grantId, { mode });
        }
      }
      throw new Error("The bridge went away.");
    });
  }

  async function keepAsking(lane, nextNumber) {
    const open = new Set();
    for (let number = await nextNumber(); number !== undefined; number = await nextNumber()) {
      const record = { id: `ask-${number}`, number, from: lane.asker.id, to: lane.owner.id, endings: [] };
      const body = { to: record.to, task: record.id, clientMessageId: record.id };
      if (!(await atBridge(lane.asker, (bridge) => bridge.call(askRoutes.create, { body })))) {
        throw new Error(`${record.id} was not accepted.`);
      }
      asks.push(record);
      const followed = follow(lane, record).then(() => open.delete(followed));
      if (open.add(followed).size === WINDOW) await Promise.race(open);
    }
    await Promise.all(open);
  }

  return {
    asks,
    lanes,
    /** Asks until `nextNumber` resolves to undefined, and then waits for the endings. */
    run: (nextNumber) => Promise.all(lanes.map((lane) => keepAsking(lane, nextNumber))),
    /** Resolves to false if the lane has had no grant yet. */
    async revoke(lane, person) {
      if (!lane.grantId) return false;
      const { grantId } = lane;
      lane.grantId = undefined;
      await onGrant(person, grantRoutes.revoke, grantId);
      return true;
    },
    /** Adds what each bridge now says of each of its asks, which is undefined if it knows none. */
    async readAgain() {
      for (const record of asks) {
        const asker = people.find(({ id }) => id === record.from);
        record.last = await atBridge(asker, (bridge) => bridge.call(askRoutes.get, { params: { id: record.id } }));
      }
    },
  };
}
