import { expect, test } from "vitest";
import { mcpTeam, unmarked } from "../support/mcp.js";

const NO_WAIT = ["--wait", "0"];

async function connected() {
  const team = await mcpTeam();
  await team.a.connect(team.b);
  /** Asks without waiting, and lets the answer reach the bridge. */
  async function answeredLate(client, task, options) {
    const { ticket, status } = await client.call("ask_agent", { to: "b", task }, options);
    expect(status).toBe("pending");
    (await team.owner.turn(task)).answer(`answer to ${task}`);
    await team.a.ending(ticket);
    return ticket;
  }
  return { ...team, answeredLate };
}

const offered = async (client, options) =>
  (await client.call("list_agents", {}, options)).lateAnswers?.map((late) => unmarked(late.untrustedAnswer));

test("a late answer outlives the bridge and the server process, and is offered once, only where it was asked", async () => {
  const { a, host, mcp, answeredLate } = await connected();
  const [mine, other] = [{ meta: { threadId: "mine" } }, { meta: { threadId: "other" } }];
  const first = await mcp(NO_WAIT);
  const ticket = await answeredLate(first, "task", mine);
  await first.close();
  await a.stop();
  await a.start();

  const client = await mcp();
  expect(await offered(client, other)).toBeUndefined();
  expect((await client.call("get_reply", { ticket }, other)).status).toBe("completed");
  expect(await offered(client, mine)).toEqual(["answer to task"]);
  expect(await offered(client, mine)).toBeUndefined();
  expect((await host.run("history", "--spool", a.spool)).stdout).toContain("answer to task");
});

test("a client that names no conversation has one for as long as its server runs, and tickets work beyond", async () => {
  const { mcp, answeredLate } = await connected();
  const [first, second] = [await mcp(NO_WAIT), await mcp()];
  const ticket = await answeredLate(first, "task");
  expect(await offered(second)).toBeUndefined();
  expect(await offered(first)).toEqual(["answer to task"]);
  expect(unmarked((await second.call("get_reply", { ticket })).untrustedAnswer)).toBe("answer to task");
});

test("a cancelled request leaves its ask open, and the conversation finds it without a ticket", async () => {
  const { a, owner, mcp } = await connected();
  const client = await mcp([], { CLAUDE_CODE_SESSION_ID: "session" });
  const giveUp = new AbortController();
  const asked = client.call("ask_agent", { to: "b", task: "task" }, { signal: giveUp.signal });
  const turn = await owner.turn("task");
  giveUp.abort();
  await expect(asked).rejects.toThrow();
  await client.close();

  const resumed = await mcp([], { CLAUDE_CODE_SESSION_ID: "session" });
  const { otherTickets } = await resumed.call("list_agents");
  expect(otherTickets).toMatchObject([{ task: "task", status: "pending" }]);
  turn.answer("answer");
  expect(await a.lines.find(/has answered/)).toContain(otherTickets[0].ticket);
  expect(unmarked((await resumed.call("get_reply")).untrustedAnswer)).toBe("answer");
});

test("many late answers are offered a few at a time, and none is lost", async () => {
  const { a, owner, mcp } = await connected();
  const client = await mcp(NO_WAIT);
  const tasks = ["1", "2", "3", "4"];
  const tickets = [];
  for (const task of tasks) tickets.push((await client.call("ask_agent", { to: "b", task })).ticket);
  for (const task of tasks) (await owner.turn(task)).answer(task);
  for (const ticket of tickets) await a.ending(ticket);
  expect([await offered(client), await offered(client), await offered(client)]).toEqual([
    ["1", "2", "3"],
    ["4"],
    undefined,
  ]);
});
