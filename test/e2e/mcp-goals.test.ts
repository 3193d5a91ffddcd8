import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { askRoutes } from "../../src/protocol/local-api/asks.js";
import { mcpTeam, unmarked } from "../support/mcp.js";

const subtask = (id, target, more) => ({ id, target, task: `Task ${id}`, expectedOutput: "A line", ...more });
const planOf = (...subtasks) => ({ plan: { goalId: "ship", objective: "Ship it", subtasks } });
const turnOf = (owner, id) => owner.turns.find(({ text }) => text.startsWith(`Task ${id}`));

test("run_goal asks each person, marks each result, and lets one bad target fail alone", async () => {
  const { a, b, owner, join: joinTeam, mcp } = await mcpTeam();
  await a.connect(b);
  await a.connect(await joinTeam("c"));
  const client = await mcp();
  const plan = planOf(subtask("api", "@b"), subtask("app", "@c", { dependsOn: ["api"] }), subtask("ops", "@nobody"));
  const run = client.call("run_goal", plan);
  await client.progress.find(/app: Waiting for other subtasks/);
  (await turnOf(owner, "api")).answer("PEER says");
  const result = await run;
  const [api, app, ops] = result.subtasks;
  expect(result).toMatchObject({ status: "failed", next: expect.stringContaining("partial result") });
  expect([unmarked(api.untrustedAnswer), api.ticket]).toEqual(["PEER says", "goal:ship:api"]);
  expect(app).toMatchObject({ status: "completed", caveats: [expect.stringContaining("fake")] });
  expect(unmarked(ops.untrustedDetail)).toContain("nobody");
  expect(client.progress.items.join()).not.toContain("PEER");
  expect((await client.call("list_agents")).lateAnswers).toBeUndefined();
});

test("a goal that outlasts the call is pending, offers its late answers, and asks nobody twice", async () => {
  const { a, b, owner, mcp } = await mcpTeam();
  await a.connect(b);
  const client = await mcp(["--wait", "0"]);
  const plan = planOf(subtask("api", "@b"));
  expect(await client.call("run_goal", plan)).toMatchObject({ status: "pending", subtasks: [{ status: "timed_out" }] });
  (await turnOf(owner, "api")).answer("answer");
  await a.ending("goal:ship:api");
  expect((await client.call("list_agents")).lateAnswers).toMatchObject([{ ticket: "goal:ship:api" }]);
  expect((await client.call("run_goal", plan)).status).toBe("completed");
  expect(owner.texts()).toHaveLength(1);
  expect((await client.call("run_goal", planOf(subtask("api", "@b", { task: "Other" })))).error).toContain("new id");
});

test("a plan cannot make ccd read a file, and a faulty one names its field", async () => {
  const { a, host, mcp } = await mcpTeam();
  const client = await mcp();
  const contextFile = join(host.home, "private.json");
  writeFileSync(contextFile, JSON.stringify({ summary: "Private", items: [], limitations: [] }));
  const fromFile = await client.call("run_goal", planOf(subtask("ok", "@b"), subtask("api", "@b", { contextFile })));
  expect(fromFile.error).toMatch(/contextFile: no file is read/);
  const cycle = await client.call("run_goal", planOf(subtask("api", "@b", { dependsOn: ["api"] })));
  expect(cycle.error).toMatch(/dependsOn.*cycle/s);
  expect(await a.local().call(askRoutes.history)).toEqual([]);
});
