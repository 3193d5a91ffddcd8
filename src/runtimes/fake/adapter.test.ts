import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startTurn } from "../../../test/runtimes/support/turn.js";
import { tempFolder } from "../../../test/support/temp-folder.js";
import { testClock } from "../../../test/support/test-clock.js";
import { fakeAdapter } from "./adapter.js";

const readFile = {
  name: "read_file",
  description: "",
  inputSchema: {},
  call: async () => ({ text: "", isError: true }),
};

test("with no delay, a turn sets no timer and cuts no character in two", async () => {
  const clock = { now: Date.now, after: () => expect.unreachable("a timer was set") };
  const turn = startTurn(fakeAdapter({ clock }), { text: "🙂🙂🙂🙂🙂" });
  expect(await turn.result).toEqual({ outcome: "completed", text: "echo: 🙂🙂🙂🙂🙂" });
  expect(turn.deltas.map((delta) => delta.isWellFormed())).toEqual([true, true, true, true]);
});

test("a delay starts after the first delta, and an abort ends it", async () => {
  const turn = startTurn(fakeAdapter({ delayMs: 1000, clock: testClock({ frozen: true }) }), { text: "slow" });
  await turn.firstDelta;
  turn.abort();
  expect(await turn.result).toEqual({ outcome: "failed", reason: "interrupted" });
  expect(turn.deltas).toHaveLength(1);
});

test("each turn is logged", async () => {
  const logFile = join(tempFolder(), "turns.jsonl");
  const turn = startTurn(fakeAdapter({ logFile }), { text: "hi", context: { branch: "main" }, tools: [readFile] });
  await turn.result;
  expect(JSON.parse(readFileSync(logFile, "utf8"))).toEqual({
    turnId: turn.id,
    conversationId: turn.conversationId,
    sender: turn.sender,
    text: "hi",
    context: { branch: "main" },
    tools: ["read_file"],
    at: expect.any(String),
  });
});

test.each([
  ["tool shell {}", "Refused: There is no tool named shell in this conversation."],
  ["tool read_file {", "Refused: the input for read_file is not JSON."],
  ["needs-owner May I deploy?", "NEEDS_OWNER: May I deploy?"],
])("answers %s", async (text, answer) => {
  expect((await startTurn(fakeAdapter(), { text, tools: [readFile] }).result).text).toBe(answer);
});
