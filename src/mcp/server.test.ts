import { InMemoryTransport } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { heldAdapter } from "../../test/support/held-adapter.js";
import { mcpClient, unmarked } from "../../test/support/mcp.js";
import { connectedPair } from "../../test/support/team.js";
import { testClock } from "../../test/support/test-clock.js";
import { SECOND } from "../base/clock.js";
import { bridgeClient } from "../client/bridge-client.js";
import { DEFAULT_WAIT } from "./options.js";
import { createMcpServer } from "./server.js";

/** The server in this process, so that the test can move its clock and choose its directory. */
async function served(agents = []) {
  const [owner, clock] = [heldAdapter(), testClock({ frozen: true })];
  const pair = await connectedPair({ adapter: owner });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await createMcpServer({
    bridge: () => bridgeClient(pair.a.spool, "agent"),
    listAgents: async () => agents,
    resolvePerson: async (person) => person,
    conversationOf: async () => "conversation",
    remedyFor: () => undefined,
    waitMs: DEFAULT_WAIT,
    clock,
  }).connect(far);
  return { ...pair, owner, clock, client: await mcpClient(near) };
}

test("before a client gives up at 60 seconds the ask returns a ticket, which collects the answer later", async () => {
  const { owner, clock, client } = await served();
  const asked = client.call("ask_agent", { to: "prn_b", task: "task" });
  const turn = await owner.turn("task");
  await client.progress.find(/Waiting for the answer/);
  clock.advance(50 * SECOND);
  const { ticket, ...pending } = await asked;
  expect(pending).toMatchObject({ status: "pending", waitingFor: "runtime" });
  const collected = client.call("get_reply", { ticket });
  turn.answer("answer");
  expect(unmarked((await collected).untrustedAnswer)).toBe("answer");
  expect(owner.texts()).toEqual(["task"]);
});

test("an empty directory tells the model not to wait", async () => {
  const { client } = await served();
  expect(await client.call("list_agents")).toMatchObject({ agents: [], next: expect.stringContaining("Do not wait") });
});

test("a large directory comes in pages, with everything that people wrote inside the mark", async () => {
  const written = [{ id: "PEER", name: "PEER", description: "PEER ".repeat(100) }];
  const agents = Array.from({ length: 30 }, (_, index) => ({
    principalId: `prn_${index}`,
    handle: `person${index}`,
    displayName: "PEER",
    role: "PEER",
    connectionState: "contact",
    availability: "away",
    agentCard: { description: "PEER", skills: written },
    accessibleResources: written,
    authorityBoundaries: written,
  }));
  const { client } = await served(agents);
  const pages = [await client.call("list_agents")];
  while (pages.at(-1).nextOffset) pages.push(await client.call("list_agents", { offset: pages.at(-1).nextOffset }));
  const listed = pages.flatMap((page) => page.agents);
  expect(pages.length).toBeGreaterThan(1);
  expect(listed.map(({ to }) => to)).toEqual(agents.map(({ handle }) => `@${handle}`));
  const { untrustedCard, ...rest } = listed[0];
  expect(unmarked(untrustedCard)).toMatch(/Authority boundary: PEER.*Skill: PEER.*Resource: PEER/s);
  expect(JSON.stringify(rest)).not.toContain("PEER");
});
