import { expect, test } from "vitest";
import { faultProxy } from "../../../test/support/fault-proxy.js";
import { heldAdapter } from "../../../test/support/held-adapter.js";
import { connectedPair, startTeam } from "../../../test/support/team.js";
import { testClock } from "../../../test/support/test-clock.js";
import { HOUR, SECOND } from "../../base/clock.js";
import { bridgeRoutes } from "../../protocol/local-api/bridge.js";
import { endpointRoutes } from "../../protocol/routes/endpoints.js";

async function ownerBehindProxy(options, rule) {
  const team = await startTeam();
  const proxy = await faultProxy(team.server.url, rule);
  const [a, b] = [await team.join("a"), await team.join("b", { url: proxy.url, ...options })];
  return { ...team, a, b, proxy, grantId: await a.connect(b) };
}

test("with the server down at the start, the bridge says so, takes asks, waits and connects", async () => {
  const team = await startTeam();
  await team.server.stop();
  const a = await team.join("a", { wait: false });
  expect(await a.lines.find(/Offline/)).toContain(team.server.url);
  const id = await a.ask({ id: "prn_b" }, "question");
  expect((await a.waitsFor(id, "server")).state).toBe("open");
  await team.server.start();
  await a.bridge.ready;
  expect((await a.waitsFor(id, "consent")).state).toBe("open");
});

test("a turn that ends during an outage is delivered after it, even across a restart", async () => {
  const owner = heldAdapter();
  const { a, b, server } = await connectedPair({ adapter: owner });
  const id = await a.ask(b, "question");
  const turn = await owner.turn("question");
  const { messageId } = await a.waitsFor(id, "runtime");
  await server.stop();
  await b.lines.find(/Offline/);
  turn.answer("answer");
  await b.ending(messageId);
  await b.stop();
  await server.start();
  await b.start();
  expect((await a.ending(id)).answer.text).toBe("answer");
  expect(owner.texts()).toEqual(["question"]);
});

test("600 messages that waited for an offline bridge all arrive with no further nudge", async () => {
  const texts = [];
  const runTurn = async ({ text }) => ({ outcome: "completed", text: String(texts.push(text)) });
  const { a, b, grantId } = await connectedPair({ adapter: { runtime: "codex", adapterVersion: "fake-1", runTurn } });
  await b.stop();
  const sent = Array.from({ length: 600 }, (_, index) => `message ${index}`);
  let last = "";
  for (const text of sent) last = await a.send(grantId, text);
  await b.start();
  expect((await a.replyTo(last)).payload.text).toBe("600");
  expect(texts).toEqual(sent);
});

test("after sleep, the jump of the clock replaces the silent socket", async () => {
  const clock = testClock();
  const { a, b, proxy } = await ownerBehindProxy({ clock, link: { streamTimeoutMs: HOUR } });
  proxy.silenceStreams();
  const id = await a.ask(b, "question");
  clock.jump(8 * HOUR);
  clock.advance(5 * SECOND);
  expect((await a.ending(id)).answer.text).toBe("echo: question");
});

test("a stream that goes silent is replaced", async () => {
  const { a, b, proxy } = await ownerBehindProxy({ link: { streamTimeoutMs: SECOND } });
  proxy.silenceStreams();
  expect((await a.answer(b, "question")).answer.text).toBe("echo: question");
});

test.each(["buffer", { status: 502 }])("where a proxy lets no stream through (%o), polling delivers", async (fault) => {
  const rule = ({ path }) => (path.includes("/events?") ? fault : undefined);
  const { a, b, proxy } = await ownerBehindProxy({ link: { streamTimeoutMs: 300 } }, rule);
  expect((await a.answer(b, "question")).answer.text).toBe("echo: question");
  expect(proxy.requests.items.some(({ path }) => path.includes("/events/poll"))).toBe(true);
});

test("when every answer from the server is lost once, the turn still runs once", async () => {
  const owner = heldAdapter();
  const { a, b, proxy } = await ownerBehindProxy({ adapter: owner });
  const seen = new Set();
  proxy.rule = ({ path, body }) => (seen.size < seen.add(path + body).size ? "lose" : undefined);
  const id = await a.ask(b, "question");
  (await owner.turn("question")).answer("answer");
  expect((await a.ending(id)).answer.text).toBe("answer");
  expect(owner.texts()).toEqual(["question"]);
});

test("a reply that a proxy refuses for its size ends the ask with a reason", async () => {
  const { a, b } = await ownerBehindProxy({}, ({ body }) => (body.length > 5000 ? { status: 413 } : undefined));
  expect((await a.answer(b, "x".repeat(6000))).failure.reason).toBe("reply_refused");
});

test("the heartbeat restores a default route that was cleared", async () => {
  const clock = testClock();
  const { b, proxy } = await ownerBehindProxy({ clock });
  const route = await b.person.getDefaultRoute();
  await b.api.call(endpointRoutes.clearDefaultRoute);
  proxy.requests.items.length = 0;
  clock.advance(20 * SECOND);
  const { body } = await proxy.requests.find(({ method }) => method === "PUT");
  expect(route).toMatchObject(JSON.parse(body));
});

test("the checks pass on a sound link, and fail when reads work but writes hang", async () => {
  const { b, proxy } = await ownerBehindProxy({ link: { timeoutMs: 2 * SECOND } });
  const failing = async () => (await b.local().call(bridgeRoutes.check)).flatMap(({ name, ok }) => (ok ? [] : name));
  expect(await failing()).toEqual([]);
  proxy.rule = ({ method }) => (method === "GET" ? undefined : "hang");
  expect(await failing()).toEqual(["outgoing_write", "incoming_route"]);
  proxy.rule = () => undefined;
});

test("on a server that announces no extensions, asks and replies use the baseline routes alone", async () => {
  const team = await startTeam();
  const baseline = ({ server: _, ...endpoint }) => endpoint;
  const proxy = await faultProxy(team.server.url, ({ path }) => (path.endsWith("/endpoints") ? baseline : undefined));
  const owner = heldAdapter();
  const [a, b] = [await team.join("a", { url: proxy.url }), await team.join("b", { url: proxy.url, adapter: owner })];
  await a.connect(b);
  const id = await a.ask(b, "question");
  const turn = await owner.turn("question");
  turn.onDelta("x ");
  await a.waitsFor(id, "runtime");
  turn.answer("x".repeat(40_000));
  expect((await a.ending(id)).answer.text).toContain("limit of 32768 bytes");
  await b.local().call(bridgeRoutes.check);
  expect(proxy.requests.items.filter(({ path }) => /\/(deltas|turn|cancel|probe|batches|shares)$/.test(path))).toEqual(
    [],
  );
});
