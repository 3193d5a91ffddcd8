import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connect, sampleTeam } from "../support/cli.js";

test("when the bridge is killed in mid-turn, that ask ends as interrupted and the next one runs", async () => {
  const { a, b } = await sampleTeam();
  const log = join(b.home, "turns.jsonl");
  const [, slow] = await Promise.all([a.bridge(), b.bridge("--fake-delay", "600000", "--fake-log", log)]);
  await connect(a, b);
  const cut = a.start(["delegate", "prn_b", "cut short"]);
  await cut.waitFor(/Waiting for the answer/);
  const next = a.start(["delegate", "prn_b", "next"]);
  await next.waitFor(/earlier turns/);
  expect((await b.run("bridge", "--adapter", "fake")).stderr).toContain(`pid ${slow.child.pid}`);

  await slow.stop("SIGKILL");
  await b.bridge("--fake-log", log);
  expect(await cut.done).toMatchObject({ code: 7, stderr: expect.stringContaining("(interrupted)") });
  expect(await next.done).toMatchObject({ code: 0, stdout: "echo: next\n" });
  const turns = readFileSync(log, "utf8").trim().split("\n");
  expect(turns.map((line) => JSON.parse(line).text)).toEqual(["cut short", "next"]);
});

test("a parked ask outlives the command and a killed bridge", async () => {
  const { a, b } = await sampleTeam();
  const [asker] = await Promise.all([a.bridge(), b.bridge()]);
  const asking = a.start(["delegate", "prn_b", "question", "--client-id", "parked"]);
  await asking.waitFor(/accept/);
  await Promise.all([asking.stop("SIGKILL"), asker.stop("SIGKILL")]);
  expect((await b.run("accept")).code).toBe(0);
  await a.bridge();
  expect((await a.run("watch", "parked")).stdout).toBe("echo: question\n");
});
