import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { STORE_FORMAT } from "../../src/control-plane/store/open-store.js";
import { openSqlite } from "../../src/db/sqlite.js";
import { machine, succeed } from "../support/cli.js";
import { startTestServer } from "../support/control-plane.js";
import { storedRows } from "../support/database.js";
import { faultProxy } from "../support/fault-proxy.js";
import { testClock } from "../support/test-clock.js";
import { wireClient } from "../support/wire.js";

test("a backup is owner-only, migrates nothing, and overwrites nothing", async () => {
  const host = machine();
  const path = (name) => join(host.home, name);
  await (
    await openSqlite(path("old.db"), { ...STORE_FORMAT, migrations: STORE_FORMAT.migrations.slice(0, 1) })
  ).close();
  await succeed(host, "admin", "backup", "--db", "old.db", "copy.db");
  expect(statSync(path("copy.db")).mode & 0o777).toBe(0o600);
  for (const name of ["old.db", "copy.db"]) expect((await storedRows(path(name))).migrations).toHaveLength(1);

  for (const name of ["letter.txt", "crashed.db-wal"]) writeFileSync(path(name), "Dear reader");
  const files = readdirSync(host.home);
  for (const [db, target, words] of [
    ["old.db", "letter.txt", "letter.txt exists"],
    ["old.db", "crashed.db", "crashed.db-wal exists"],
    ["typo.db", "new.db", "no database at typo.db"],
    ["letter.txt", "new.db", "not a ccd server database"],
    ["postgres://127.0.0.1/ccd", "new.db", "use pg_dump"],
  ]) {
    const { code, stderr } = await host.run("admin", "backup", "--db", db, target);
    expect([code > 0, stderr]).toEqual([true, expect.stringContaining(words)]);
  }
  expect([readdirSync(host.home), readFileSync(path("letter.txt"), "utf8")]).toEqual([files, "Dear reader"]);
});

test("a command waits out a short Retry-After", async () => {
  const clock = testClock({ frozen: true });
  const server = await startTestServer({ clock, deviceLimits: { requests: 3 } });
  for (let count = 0; count < 3; count++) await wireClient(server.url, server.tokens.a).get("/whoami");
  clock.advance(9000);
  const host = machine({ CCD_SERVER_URL: server.url, CCD_TOKEN: server.tokens.a });
  const command = host.start(["send-inbox", "--to", "prn_b", "--text", "hello"]);
  await command.waitFor(/At most 3 requests.*Trying again in 1 s/);
  clock.advance(1000);
  expect((await command.done).json.status).toBe("inbox_persisted");
  expect((await storedRows(server.db)).messages).toHaveLength(1);
});

test("a command leaves a long Retry-After to its user", async () => {
  const server = await startTestServer();
  const body = { error: { code: "rate_limited", message: "Too many." } };
  const proxy = await faultProxy(server.url, () => ({ status: 429, headers: { "retry-after": "30" }, body }));
  const { code, stderr } = await machine({ CCD_SERVER_URL: proxy.url, CCD_TOKEN: server.tokens.a }).run("whoami");
  expect([code, stderr, proxy.requests.items.length]).toEqual([6, expect.stringContaining("Too many."), 1]);
});
