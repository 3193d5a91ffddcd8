import { once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { machine, serve } from "../../../test/support/cli.js";
import { startTestServer } from "../../../test/support/control-plane.js";
import { ON_POSTGRES, storedRows, testDatabase } from "../../../test/support/database.js";
import { enrol } from "../../../test/support/enrolment.js";
import { runDocumented } from "../../../test/support/manual.js";
import { startTeam } from "../../../test/support/team.js";
import { testClock } from "../../../test/support/test-clock.js";
import { textMessage, wireBridge, wireClient } from "../../../test/support/wire.js";
import { DAY } from "../../base/clock.js";

/** `ccd serve` as a process, with a grant from `a` to `b`. */
async function served(host, ...flags) {
  const db = await testDatabase();
  const server = await serve(host, "--sample-users", "--db", db, ...flags);
  const [a, b] = await Promise.all(server.sampleUsers.map(({ token }) => wireBridge(wireClient(server.url, token))));
  return { db, server, a, b, grant: await a.connect(b) };
}

test("SIGTERM ends streams, lets a request under way commit, and exits with 0", async () => {
  const { db, server, a, b, grant } = await served(machine());
  const stream = await b.stream("99");
  const sending = request(`${server.url}/api/v1/messages`, {
    method: "POST",
    headers: { ...a.headers, expect: "100-continue" },
  });
  await once(sending, "continue");
  const stopped = server.stop();
  expect(await stream.next()).toBeUndefined();
  expect(
    await fetch(`${server.url}/ready`).then(
      ({ ok }) => ok,
      () => false,
    ),
  ).toBe(false);
  const [answer] = await once(sending.end(JSON.stringify(textMessage(grant))), "response");
  expect([answer.statusCode, (await stopped).code]).toEqual([201, 0]);
  expect((await storedRows(db)).messages).toHaveLength(1);
});

test("the log is JSON, with a line for each request and no token, code or text", async () => {
  const { server, a, b, grant } = await served(machine(), "--log-level", "debug");
  const id = await a.send(grant, { payload: { text: "CANARY" } });
  await b.post(`/messages/${id}/deltas`, { text: "CANARY", offset: 0 });
  await a.call("POST", "/messages", { kind: "CANARY" });
  await wireClient(server.url, "CANARY").call("GET", "/whoami?CANARY");
  const links = [await a.post("/invites", { handle: "d" }), await a.post("/sign-in-links")];
  for (const { url } of links) await (await fetch(url)).text();
  const { token } = await enrol(links[0]);
  const { stderr } = await server.stop();
  const lines = stderr.split("\n").filter((line) => line.startsWith("{"));
  expect(lines.join("\n")).toBe(stderr.replace(/^\(.*\n/gm, "").trim());
  expect(lines.map((line) => JSON.parse(line))).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ level: "debug", route: "POST /api/v1/messages", status: 201, ms: expect.any(Number) }),
      expect.objectContaining({ level: "info", msg: "Stopped." }),
    ]),
  );
  const codes = links.map(({ url }) => url.split("/").at(-1));
  for (const secret of ["CANARY", a.token, b.token, token, ...codes]) expect(stderr).not.toContain(secret);
});

test.each([
  ["", [200, 429]],
  ["off", [200]],
])("with CCD_RATE_LIMITS=%s, 65 streams get %j", async (value, expected) => {
  const { a } = await served(machine({ CCD_RATE_LIMITS: value }));
  const streams = await Promise.all(Array.from({ length: 65 }, () => a.stream()));
  expect([...new Set(streams.map(({ response }) => response.status))].sort()).toEqual(expected);
});

/** The manual's commands for the database under test. A restore resolves to the database to serve. */
function operator(host, db) {
  const run = (start, CCD_DB) => runDocumented(host, start, { CCD_DB });
  if (ON_POSTGRES) {
    return {
      backUp: () => run("pg_dump", db),
      async restore() {
        const fresh = await testDatabase();
        return run("pg_restore", fresh).then(() => fresh);
      },
    };
  }
  return { backUp: () => run("ccd admin backup", db), restore: () => run("mv server.db", db).then(() => db) };
}

test("a backup made during writes restores, twice over, and bridges that had read past it go on", async () => {
  const host = machine();
  const team = await startTeam({ db: ON_POSTGRES ? await testDatabase() : join(host.home, "server.db") });
  const { backUp, restore } = operator(host, team.server.db);
  const [a, b] = [await team.join("a"), await team.join("b")];
  const grantId = await a.connect(b);
  const before = await a.answer(b, "before");
  let backedUp = false;
  const backup = backUp().finally(() => (backedUp = true));
  while (!backedUp) await a.answer(b, "during");
  await backup;
  const port = Number(new URL(team.server.url).port);
  let { server } = team;
  for (let round = 0; round < 2; round++) {
    const after = await a.answer(b, "after");
    await Promise.all([a.stop(), b.stop()]);
    await server.stop();
    server = await startTestServer({ db: await restore(), port, sampleTokens: server.tokens });
    const { messages, payloads } = await storedRows(server.db);
    const ids = messages.map(({ id }) => id).sort();
    expect(payloads.map(({ messageId }) => messageId)).toEqual(ids);
    expect([before, after].map(({ messageId }) => ids.includes(messageId))).toEqual([true, false]);
    // So many that, counted on from the backup, some would lie under cursors that the bridges have seen.
    const waiting = [];
    for (let count = 0; count < 12; count++) waiting.push(await a.send(grantId, `waiting ${round} ${count}`));
    await Promise.all([a.start(), b.start()]);
    for (const id of waiting) expect((await a.replyTo(id)).payload.text).toContain("waiting");
  }
  expect((await a.answer(b, "last")).state).toBe("completed");
});

test("an ask that a restore has lost ends when its grant runs out", async () => {
  const [host, clock] = [machine(), testClock()];
  const team = await startTeam({ db: ON_POSTGRES ? await testDatabase() : join(host.home, "server.db") });
  const { backUp, restore } = operator(host, team.server.db);
  const [a, b] = [await team.join("a"), await team.join("b")];
  await a.connect(b);
  await b.stop();
  await backUp();
  const lost = await a.ask(b, "lost");
  await a.waitsFor(lost, "recipient_offline");
  await team.server.stop();
  const { url, tokens: sampleTokens } = team.server;
  await startTestServer({ db: await restore(), port: Number(new URL(url).port), sampleTokens, clock });
  clock.advance(DAY);
  expect((await a.ending(lost)).failure.reason).toBe("communication_session_expired");
});
