import { cpSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../support/temp-folder.js";
import { summaryOf, violationsOf } from "./check.js";
import { runChaos } from "./run.js";

const { CHAOS_ASKS = 500, CHAOS_FAULTS = 24, CHAOS_SEED = 1 } = process.env;
const size = { asks: Number(CHAOS_ASKS), faults: Number(CHAOS_FAULTS), seed: Number(CHAOS_SEED) };

test.each(["sqlite", "postgres"])("on %s, every ask ends once, in order, whatever fails", async (database) => {
  const start = Date.now();
  const history = await runChaos({ database, ...size });
  const heading = `${database}, seed ${size.seed}, ${Math.round((Date.now() - start) / 1000)} s`;
  process.stdout.write([heading, ...summaryOf(history), ""].join("\n"));
  expect(violationsOf(history)).toEqual({});
  expect(history.asks).toHaveLength(size.asks);
  // Failing everything for a good reason would satisfy the rules.
  expect(history.asks.filter(({ last }) => last.state === "completed").length).toBeGreaterThan(size.asks * 0.8);
});

test("the checker catches a disk that forgets what it had confirmed, and a breach of each other rule", async () => {
  const history = await runChaos({
    database: "sqlite",
    asks: 24,
    faults: 0,
    seed: 1,
    async sabotage({ people: [{ bridge, spool }] }, traffic) {
      const [folder, earlier] = [dirname(spool), tempFolder()];
      await bridge.stop();
      cpSync(folder, earlier, { recursive: true });
      await bridge.start();
      const numbers = [101, 102, 103, 104, 105, 106];
      await traffic.run(() => numbers.shift());
      await bridge.stop();
      rmSync(folder, { recursive: true });
      cpSync(earlier, folder, { recursive: true });
      await bridge.start();
    },
  });
  expect(violationsOf(history).lost.toSorted()).toEqual([
    "ask-101 is unknown to the bridge that accepted it",
    "ask-102 is unknown to the bridge that accepted it",
  ]);

  const sound = { ...history, asks: history.asks.filter(({ last }) => last) };
  expect(violationsOf(sound)).toEqual({});
  const { turns, audit, messages } = sound;
  const broken = (changes) => Object.keys(violationsOf({ ...sound, ...changes }));
  const revoke = { action: "comm.revoked", grantId: messages[0].grantId };
  expect(broken({ turns: [turns[0], ...turns] })).toEqual(["injectedTwice"]);
  expect(broken({ turns: turns.toReversed() })).toEqual(["outOfOrder"]);
  expect(broken({ audit: [revoke, ...audit] })).toEqual(["afterRevoke"]);
  expect(broken({ messages: [...messages, messages.find(({ replyTo }) => replyTo)] })).toEqual(["notOneEnding"]);
  expect(broken({ processes: [{ name: "node", pid: 1 }] })).toEqual(["strayProcesses"]);
});
