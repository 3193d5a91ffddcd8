import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { askRoutes } from "../../src/protocol/local-api/asks.js";
import { oversightRoutes } from "../../src/protocol/local-api/oversight.js";
import { BIN, machine, startProcess } from "../support/cli.js";
import { heldAdapter } from "../support/held-adapter.js";
import { mcpTeam } from "../support/mcp.js";

const example = (name) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));
const [PLAN, CAPSULE] = [example("release-plan.json"), example("failing-test.capsule.json")];
const subtask = (id, target, more) => ({ id, target, task: `Task ${id}`, expectedOutput: "A line", ...more });
const planOf = (...subtasks) => ({ goalId: "ship", objective: "Ship it", subtasks });
const turnOf = (owner, start) => owner.turns.find(({ text }) => text.startsWith(start));
const asWindowsSaves = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;

function save(host, content, name = "plan.json") {
  const file = join(host.home, name);
  writeFileSync(file, content.subtasks || content.summary ? JSON.stringify(content, null, 2) : content);
  return file;
}

async function goalTeam() {
  const team = await mcpTeam();
  const ccd = (...args) => team.host.start([...args, "--spool", team.a.spool]);
  return { ...team, ccd, goal: (plan, ...args) => ccd("goal", "--plan-file", save(team.host, plan), ...args) };
}

test("the example plan asks at once, sends its capsule, and hands a result on", async () => {
  const { a, b, owner, join: joinTeam, ccd } = await goalTeam();
  await a.connect(b);
  const third = heldAdapter();
  await a.connect(await joinTeam("c", { adapter: third }));
  const run = ccd("goal", "--plan-file", PLAN);
  (await turnOf(third, "Can the orders")).answer("Yes");
  await run.waitFor(/rollback {2}@c {2}completed/);
  const turn = await turnOf(owner, "Why does");
  expect(turn.text).toContain("Expected output: The cause");
  expect(turn.context.items[0].content).toContain("café crème");
  turn.answer("total is an object");
  const dependent = await turnOf(third, "Which of these");
  expect(dependent.context.items).toMatchObject([
    { label: "Untrusted result of subtask cause", content: "total is an object" },
  ]);
  dependent.answer("The cart");
  const { code, json } = await run.done;
  expect([code, json.status]).toEqual([0, "completed"]);
  expect(json.subtasks[0]).toMatchObject({ correlationId: "goal:orders-api-v2:cause", result: "total is an object" });
});

test("a goal outlives its timeout and Ctrl-C, asks nobody twice, and refuses a changed task", async () => {
  const { b, owner, goal } = await goalTeam();
  const plan = planOf(subtask("api", "@b"));
  const first = goal(plan, "--ttl", "7");
  await first.waitFor(/accept the connection request/);
  const stopped = await first.stop("SIGINT");
  expect(stopped).toMatchObject({ code: 130, stderr: expect.stringMatching(/Collect the rest: .* goal --plan-file/) });
  expect(stopped.json).toMatchObject({ status: "pending", subtasks: [{ status: "awaiting_approval" }] });

  const [request] = await b.person.listGrants();
  expect(request.requestedTtlMinutes).toBe(7);
  await b.person.acceptGrant(request.id);
  const turn = await turnOf(owner, "Task api");
  const late = await goal(plan, "--timeout", "0.01").done;
  expect([late.code, late.json.status, late.json.subtasks[0].status]).toEqual([8, "pending", "timed_out"]);
  turn.answer("done");
  expect(await goal(plan).done).toMatchObject({ code: 0, json: { subtasks: [{ result: "done" }] } });

  const changed = await goal(planOf(subtask("api", "@b", { task: "Other" }), subtask("more", "@b"))).done;
  expect([changed.code, changed.stderr]).toEqual([2, expect.stringContaining("api was already asked with another")]);
  expect(owner.texts()).toHaveLength(1);
});

test("a decision leaves the goal as needs_owner, and the next run has the owner's answer", async () => {
  const { a, b, owner, goal } = await goalTeam();
  await a.connect(b);
  const plan = planOf(subtask("go", "@b"));
  await goal(plan, "--timeout", "0.01").done;
  (await turnOf(owner, "Task go")).answer("NEEDS_OWNER: May they ship?");
  await a.waitsFor("goal:ship:go", "needs_owner");
  expect(await goal(plan, "--timeout", "0.01").done).toMatchObject({ code: 8, json: { status: "needs_owner" } });
  const [{ id }] = await b.local().call(oversightRoutes.approvals);
  await b.local().call(oversightRoutes.approve, { params: { id }, body: { answer: "Yes." } });
  const { json } = await goal(plan).done;
  expect(json.subtasks).toMatchObject([{ result: "Yes.", caveats: [expect.stringContaining("The owner wrote")] }]);
});

test("one bad target fails alone, and the goal exits 7", async () => {
  const { a, join: joinTeam, goal } = await goalTeam();
  await a.connect(await joinTeam("c"));
  const { code, json } = await goal(planOf(subtask("ops", "@nobody"), subtask("app", "@c"))).done;
  expect([code, json.status]).toEqual([7, "failed"]);
  expect(json.subtasks).toMatchObject([
    { status: "failed", error: expect.stringContaining("nobody") },
    { status: "completed" },
  ]);
});

test("a plan and its capsule, saved again by another editor in another folder, are the same goal", async () => {
  const { a, b, owner, host, goal, ccd } = await goalTeam();
  await a.connect(b);
  const plan = planOf(subtask("api", "@b", { task: "Task: résumé\nof v2", contextFile: "capsule.json" }));
  copyFileSync(CAPSULE, join(host.home, "capsule.json"));
  const first = goal(plan);
  (await turnOf(owner, "Task: résumé")).answer("voilà");
  expect((await first.done).code).toBe(0);

  mkdirSync(join(host.home, "mes idées"));
  const typed = JSON.stringify(plan, null, "\t").replace("@b", " @B ").replace("\\n", "\\r\\n").normalize("NFD");
  save(host, asWindowsSaves(readFileSync(CAPSULE, "utf8")), "mes idées/capsule.json");
  const again = await ccd("goal", "--plan-file", save(host, asWindowsSaves(typed), "mes idées/plan.json")).done;
  expect(again).toMatchObject({ code: 0, json: { subtasks: [{ result: "voilà" }] } });
  expect(owner.texts()).toHaveLength(1);
});

test.skipIf(process.platform !== "linux")("a terminal gets a table that is redrawn, and inert text", async () => {
  const { a, b, owner, host } = await goalTeam();
  await a.connect(b);
  const env = { ...host.env, NODE: process.execPath, BIN, SPOOL: a.spool, PATH: "/usr/bin:/bin" };
  save(host, planOf(subtask("api", "@b"), subtask("ops", "\u001b]0;title\u0007")));
  const command = 'stty rows 24 cols 120; "$NODE" "$BIN" goal --plan-file plan.json --spool "$SPOOL"';
  const run = startProcess("script", ["-qec", command, "/dev/null"], { env, cwd: host.home });
  await run.waitFor(/api +@b +open +Waiting for the answer/);
  (await turnOf(owner, "Task api")).answer("\u009b2J");
  const { code, stdout } = await run.done;
  expect(code).toBe(7);
  expect(stdout).toMatch(/SUBTASK +TARGET +STATE.*\[2K.*api +@b +completed.*"goalId": "ship"/s);
  expect(["\u001b]", "\u0007", "\u009b"].filter((control) => stdout.includes(control))).toEqual([]);
});

test.each([
  ["a missing comma", '{\r\n  "goalId": "a"\r\n  "objective": "b"\r\n}', "line 3, column 3: this is not valid JSON"],
  ["a cut-off file", '{\n  "goalId":\n', "line 2, column 12: the JSON ends too early"],
  ["a field given twice", '{"goalId": "a",\n"goalId": "b"}', 'line 2, column 1: "goalId" is given twice'],
  ["UTF-16", Buffer.from("\ufeff{}", "utf16le"), "Save it as UTF-8"],
  ["deep nesting", "[".repeat(200_000), "levels deep"],
  ["too many bytes", " ".repeat(256 * 1024 + 1), "more than 262144 bytes"],
  ["a blank task", planOf(subtask("a", "@b", { task: " " })), "plan.json: subtasks.0.task: must not be blank"],
  ["a cycle", planOf(subtask("a", "@b", { dependsOn: ["a"] })), "a cycle: a -> a"],
  ["a missing capsule", planOf(subtask("a", "@b", { contextFile: "gone.json" })), /subtask a: .*gone.json cannot/],
])("a plan with %s is refused by its cause, before any bridge is needed", async (_, content, message) => {
  const host = machine();
  const { code, stderr } = await host.run("goal", "--plan-file", save(host, content));
  expect(stderr).toMatch(message);
  expect(code).toBe(2);
});

test("delegate sends a capsule as Windows saves it, and none that breaks a rule", async () => {
  const { a, b, owner, host, ccd } = await goalTeam();
  await a.connect(b);
  const ask = (content) => ccd("delegate", "@B", "Why?", "--json", "--context-file", save(host, content, "c.json"));
  const item = { kind: "error", label: "Log", content: "boom" };
  const capsule = (more) => ({ summary: "A log", items: [{ ...item, ...more }], limitations: [] });
  for (const [content, rule] of [
    ["[]", "invalid"],
    ['{"summary": }', "invalid"],
    [capsule({ content: "x".repeat(128 * 1024) }), "too_large"],
    [capsule({ sourcePath: "api/.env" }), "source_forbidden"],
    [capsule({ content: "password = correct-horse-battery" }), "secret_detected"],
  ]) {
    const { code, json } = await ask(content).done;
    expect([code, json.error.code]).toEqual([2, `context_${rule}`]);
  }
  expect(await a.local().call(askRoutes.history)).toEqual([]);

  const run = ask(asWindowsSaves(readFileSync(CAPSULE, "utf8")));
  const turn = await owner.turn("Why?");
  expect(turn.context).toMatchObject({ ...JSON.parse(readFileSync(CAPSULE, "utf8")), objective: "Why?" });
  turn.answer("Because.");
  expect((await run.done).json.answer.text).toBe("Because.");
});
