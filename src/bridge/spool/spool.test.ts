import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { faultProxy } from "../../../test/support/fault-proxy.js";
import { heldAdapter } from "../../../test/support/held-adapter.js";
import { connectedPair, startTeam } from "../../../test/support/team.js";
import { connectSqlite } from "../../db/sqlite-connection.js";
import { askRoutes } from "../../protocol/local-api/asks.js";
import { bridgeRoutes } from "../../protocol/local-api/bridge.js";

test("when a write fails, the cursor stays and the message arrives later", async () => {
  const { a, b } = await connectedPair();
  await a.answer(b, "first");
  const disk = connectSqlite(b.spool);
  disk.exec("PRAGMA busy_timeout = 5000");
  disk.exec("CREATE TRIGGER full BEFORE INSERT ON turns BEGIN SELECT RAISE(ROLLBACK, 'disk is full'); END");
  const cursor = () => disk.prepare("SELECT cursor FROM registration").get().cursor;
  const before = cursor();
  const id = await a.ask(b, "second");
  await b.lines.find(/disk is full/);
  expect(cursor()).toBe(before);
  disk.exec("DROP TRIGGER full");
  expect((await a.ending(id)).answer.text).toBe("echo: second");
  disk.close();
});

test("a second bridge on a spool is refused with the first one's pid", async () => {
  const { a, b } = await connectedPair();
  await expect(b.start()).rejects.toMatchObject({
    code: "already_running",
    message: expect.stringContaining(`pid ${process.pid}`),
  });
  expect((await a.answer(b, "still there")).state).toBe("completed");
});

test("after the spool is deleted nothing runs again, what was cut ends with a reason, and the grant works", async () => {
  const team = await startTeam();
  const proxy = await faultProxy(team.server.url);
  const owner = heldAdapter();
  const [a, b] = [await team.join("a"), await team.join("b", { adapter: owner, url: proxy.url })];
  await a.connect(b);
  const done = await a.ask(b, "done");
  (await owner.turn("done")).answer("answer");
  await a.ending(done);
  // The server hears neither that the next turn started nor how it ended.
  proxy.rule = ({ path }) => (/\/(ack|messages|batches)$/.test(path) ? { status: 503 } : undefined);
  const [cut, waiting] = [await a.ask(b, "cut"), await a.ask(b, "waiting")];
  await owner.turn("cut");
  await b.stop();
  rmSync(b.spool);
  proxy.rule = () => undefined;
  await b.start();

  expect((await a.ending(cut)).failure.reason).toBe("interrupted");
  (await owner.turn("waiting")).answer("answer");
  expect((await a.ending(waiting)).state).toBe("completed");
  expect(owner.texts()).toEqual(["done", "cut", "waiting"]);
});

test("an asker whose spool is deleted keeps its grant", async () => {
  const { a, b, grantId } = await connectedPair();
  await a.stop();
  rmSync(a.spool);
  await a.start();
  expect(await a.answer(b, "question")).toMatchObject({ state: "completed", grantId });
});

test("stopping ends the running turn as interrupted, and the queue goes on at the next start", async () => {
  const owner = heldAdapter();
  const { a, b } = await connectedPair({ adapter: owner });
  const [running, queued] = [await a.ask(b, "running"), await a.ask(b, "queued")];
  await owner.turn("running");
  await a.waitsFor(queued, "queued_busy");
  await b.stop();
  expect((await a.ending(running)).failure.reason).toBe("interrupted");
  await b.start();
  (await owner.turn("queued")).answer("answer");
  expect((await a.ending(queued)).state).toBe("completed");
});

test("a spool that moves to another runtime ends its open asks with a reason", async () => {
  const { a, b } = await connectedPair({ adapter: heldAdapter() });
  const id = await a.ask(b, "question");
  await a.waitsFor(id, "runtime");
  await a.stop();
  await a.start({ adapter: heldAdapter() });
  expect((await a.ending(id)).failure.reason).toBe("route_changed");
});

test("a file that is no spool is refused, and nothing is written to it or beside it", async () => {
  const team = await startTeam();
  writeFileSync(join(team.folder, "a.spool"), "notes");
  await expect(team.join("a")).rejects.toMatchObject({ code: "foreign_file" });
  expect(readdirSync(team.folder)).toEqual(["a.spool"]);
  expect(readFileSync(join(team.folder, "a.spool"), "utf8")).toBe("notes");
});

test("everything that a bridge puts on disk is owner-only", async () => {
  const { folder } = await connectedPair();
  const shared = readdirSync(folder).filter((name) => statSync(join(folder, name)).mode & 0o077);
  expect(readdirSync(folder)).toContain("a.spool.sock");
  expect(shared).toEqual([]);
});

test("the local API works for a spool whose path is too long for a socket, and gives a model less", async () => {
  const team = await startTeam();
  const a = await team.join("a", { spool: join(team.folder, "deep".repeat(40), "a.spool") });
  expect(await a.local("agent").call(askRoutes.history)).toEqual([]);
  await expect(a.local("agent").call(bridgeRoutes.check)).rejects.toMatchObject({ code: "forbidden" });
  await a.stop();
  expect(() => a.local()).toThrow("No bridge is running");
});
