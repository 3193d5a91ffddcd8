import { expect, test } from "vitest";
import { feed } from "../../test/support/feed.js";
import { heldAdapter } from "../../test/support/held-adapter.js";
import { connectedPair } from "../../test/support/team.js";
import { bridgeClient } from "../client/bridge-client.js";
import { askRoutes } from "../protocol/local-api/asks.js";
import { messageRoutes } from "../protocol/routes/messages.js";
import { runGoal } from "./run-goal.js";

const subtask = (id, more) => ({ id, target: "prn_b", task: id, expectedOutput: "Text.", ...more });
const sent = (task) => `${task}\n\nExpected output: Text.`;
const statuses = ({ status, subtasks }) => [status, ...subtasks.map((subtask) => subtask.status)];

/** Starts a goal on `device`. `until` resolves when a subtask waits for something, and `stop` ends the wait. */
function start(device, subtasks, options) {
  const [progress, stopping] = [feed(), new AbortController()];
  const done = runGoal({
    plan: { goalId: "g", objective: "o", subtasks },
    bridge: () => bridgeClient(device.spool, "agent"),
    resolvePerson: async (target) => target.toLowerCase(),
    timeoutMs: 60_000,
    signal: stopping.signal,
    onProgress: progress.push,
    ...options,
  });
  return {
    done,
    until: (id, wanted) =>
      progress.find(({ subtasks }) => subtasks.some((it) => it.id === id && [it.outcome, it.status].includes(wanted))),
    stop() {
      stopping.abort();
      return done;
    },
  };
}

const asksOf = async (device) => (await device.local().call(askRoutes.history)).map(({ id }) => id).sort();

test("asks side by side, passes results on, and a second run asks nobody", async () => {
  const [ownerB, ownerC] = [heldAdapter(), heldAdapter()];
  const { a, join } = await connectedPair({ adapter: ownerB });
  await a.connect(await join("c", { adapter: ownerC }));
  const plan = [subtask("sum", { dependsOn: ["one", "two"] }), subtask("one"), subtask("two", { target: "prn_c" })];
  const goal = start(a, plan);
  const [one, two] = await Promise.all([ownerB.turn(sent("one")), ownerC.turn(sent("two"))]);
  two.answer("2");
  one.answer("1");
  const sum = await ownerB.turn(sent("sum"));
  expect(sum.context.items).toMatchObject([
    { label: "Untrusted result of subtask one", content: "1" },
    { label: "Untrusted result of subtask two", content: "2" },
  ]);
  sum.answer("3");
  const result = await goal.done;
  expect(result.status).toBe("completed");
  expect(result.subtasks[0]).toMatchObject({ correlationId: "goal:g:sum", result: "3" });

  const savedAgain = plan.map((it) => ({ ...it, task: `${it.task}\r\n`, target: it.target.toUpperCase() })).reverse();
  const again = await start(a, savedAgain).done;
  expect(again.subtasks.map((it) => it.result)).toEqual(["2", "1", "3"]);
  expect([...ownerB.texts(), ...ownerC.texts()]).toHaveLength(3);
});

test.each([
  ["task or expectedOutput", { task: "other" }],
  ["target", { target: "prn_c" }],
  ["project, context or dependsOn", { project: "web" }],
  ["project, context or dependsOn", { dependsOn: [] }],
  ["dependsOn", { dependsOn: ["new"] }],
])("a changed %s is refused before anything new is sent", async (what, change) => {
  const { a } = await connectedPair();
  await start(a, [subtask("one"), subtask("two", { dependsOn: ["one"] })]).done;
  const changed = [subtask("new"), subtask("one"), subtask("two", { dependsOn: ["one"], ...change })];
  await expect(start(a, changed).done).rejects.toThrow(`Subtask two was already asked with another ${what}.`);
  expect(await asksOf(a)).toEqual(["goal:g:one", "goal:g:two"]);
});

test("a bad target fails its subtask and those that depend on it, and a new id tries again", async () => {
  const { a } = await connectedPair();
  const planWith = (first) => [first, subtask("after", { dependsOn: [first.id] }), subtask("fine")];
  const result = await start(a, planWith(subtask("bad", { target: "prn_nobody" }))).done;
  expect(statuses(result)).toEqual(["failed", "failed", "failed", "completed"]);
  expect(result.subtasks[0]).toMatchObject({ outcome: "not_found", next: expect.stringContaining("new id") });
  expect(result.subtasks[1]).toMatchObject({ outcome: "dependency_failed", error: expect.stringContaining("bad") });
  expect((await start(a, planWith(subtask("mended"))).done).status).toBe("completed");
});

test("a target that does not resolve is not sent, so its id stays free", async () => {
  const { a } = await connectedPair();
  const resolvePerson = async (target) => (target === "prn_b" ? target : Promise.reject(new Error("Who?")));
  const result = await start(a, [subtask("one", { target: "bne" }), subtask("two")], { resolvePerson }).done;
  expect(result.subtasks).toMatchObject([{ status: "failed", error: "Who?" }, { status: "completed" }]);
  expect((await start(a, [subtask("one"), subtask("two")]).done).status).toBe("completed");
});

test("a wait that ends leaves the goal pending, and a later run finishes it", async () => {
  const { a, join } = await connectedPair();
  const c = await join("c");
  const plan = [subtask("one", { target: "prn_c" }), subtask("two", { dependsOn: ["one"] })];
  expect((await start(a, plan, { timeoutMs: 0 }).done).status).toBe("pending");
  const { grantId } = await a.waitsFor("goal:g:one", "consent");
  expect(statuses(await start(a, plan, { timeoutMs: 0 }).done)).toEqual(["pending", "awaiting_approval", "timed_out"]);
  await c.person.acceptGrant(grantId);
  expect((await start(a, plan).done).status).toBe("completed");
});

test("an ask that needs its owner stays open", async () => {
  const owner = heldAdapter();
  const { a, b } = await connectedPair({ adapter: owner });
  const [patient, turn] = [start(a, [subtask("one")]), await owner.turn(sent("one"))];
  const { messageId: id } = await a.waitsFor("goal:g:one", "runtime");
  await b.api.call(messageRoutes.reportTurn, { params: { id }, body: { state: "needs_owner" } });
  await patient.until("one", "needs_owner");
  expect(statuses(await start(a, [subtask("one")], { timeoutMs: 0 }).done)).toEqual(["needs_owner", "needs_owner"]);
  turn.answer("decided");
  expect((await patient.done).subtasks[0].result).toBe("decided");
});

test("rides out a restart of the bridge, and stops waiting when told", async () => {
  const owner = heldAdapter();
  const { a } = await connectedPair({ adapter: owner });
  const goal = start(a, [subtask("one"), subtask("two", { dependsOn: ["one"] })]);
  const one = await owner.turn(sent("one"));
  await a.stop();
  await goal.until("one", "bridge_not_running");
  one.answer("1");
  await a.start();
  await owner.turn(sent("two"));
  expect(statuses(await goal.stop())).toEqual(["pending", "completed", "timed_out"]);
});

test("a capsule that may not leave, an unread file or a missing bridge stops the goal before it starts", async () => {
  const { a } = await connectedPair();
  const context = { summary: "password=0123456789abcdef", items: [], limitations: [] };
  await expect(start(a, [subtask("one"), subtask("two", { context })]).done).rejects.toMatchObject({
    code: "context_secret_detected",
    message: expect.stringContaining("Subtask two"),
  });
  await expect(start(a, [subtask("one", { contextFile: "c.json" })]).done).rejects.toThrow("subtasks.0.contextFile");
  await expect(a.ask({ id: "prn_b" }, "direct", { context })).rejects.toMatchObject({
    code: "context_secret_detected",
  });
  expect(await asksOf(a)).toEqual([]);
  await a.stop();
  await expect(start(a, [subtask("one")]).done).rejects.toMatchObject({ code: "bridge_not_running" });
});
