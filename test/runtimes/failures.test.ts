import { describe, expect, test } from "vitest";
import { logOut, OWNER_EMAIL, subscribe } from "./support/owner-home.js";
import { runtimesIn } from "./support/processes.js";
import { REAL_RUNTIMES, recordingTool, rig } from "./support/rig.js";
import { FOREVER } from "./support/scripted-model.js";
import { deferred } from "./support/turn.js";

describe.each(REAL_RUNTIMES)("%s", (name) => {
  test.each([
    ["logged-out", "runtime_logged_out", /login/],
    ["quota", "runtime_quota_exceeded", /limit to reset/],
  ])("a provider that says %s gives a reason and no answer, until it is mended", async (fail, reason, next) => {
    const { peer, model } = await rig(name);
    model.always({ fail });
    const asker = peer();
    const turn = asker.start("hello");
    const result = await turn.result;
    expect(result).toMatchObject({
      outcome: "failed",
      reason,
      detail: expect.any(String),
      next: expect.stringMatching(next),
    });
    expect(result).not.toHaveProperty("text");
    expect(turn.deltas).toEqual([]);
    expect(model.requests.length).toBeLessThanOrEqual(5);
    model.always();
    expect(await asker.ask("again")).toMatchObject({ text: "echo: again" });
  });

  test("with no login, the turn and the check say so, and a new login needs no restart", async () => {
    const { peer, adapter, model, owner } = await rig(name, { prepare: logOut });
    const asker = peer();
    expect(await asker.ask("hello")).toMatchObject({
      reason: "runtime_logged_out",
      next: expect.stringMatching(/login/),
    });
    expect(await adapter.check()).toContainEqual(
      expect.objectContaining({ name: "runtime_login", ok: false, next: expect.stringContaining("login") }),
    );
    expect(model.requests).toEqual([]);
    subscribe(owner, model);
    expect(await asker.ask("again")).toMatchObject({ text: "echo: again" });
    expect(await adapter.check()).toContainEqual(expect.objectContaining({ name: "runtime_login", ok: true }));
  });

  test("a conversation that overflowed is replaced, even across a restart", async () => {
    const it = await rig(name);
    const asker = it.peer();
    await asker.ask("old-words");
    it.model.always({ fail: "context" });
    expect(await asker.ask("too much")).toMatchObject({ reason: "runtime_context_exceeded" });
    it.model.always();
    await it.restart();
    expect(await asker.ask("new-words")).toMatchObject({ text: "echo: new-words" });
    expect(it.seen()).not.toContain("old-words");
  });

  test("a stream that is cut is reset, and the deltas add up to the answer", async () => {
    const { peer, model } = await rig(name);
    const cut = deferred();
    model.next({ text: "a false start", until: cut, cut: true });
    const turn = peer().start("hello");
    await turn.firstDelta;
    cut.resolve();
    expect(await turn.result).toMatchObject({ text: "echo: hello" });
    expect([turn.resets, turn.deltas.join("")]).toEqual([1, "echo: hello"]);
  });

  test("a runtime that dies in mid-turn gives interrupted, and its conversation is resumed", async () => {
    const { peer, model, stateFolder, seen } = await rig(name);
    const asker = peer();
    await asker.ask("old-words");
    await expect.poll(() => runtimesIn(stateFolder)).toHaveLength(1);
    model.next({ text: "half", until: FOREVER });
    const turn = asker.start("cut");
    await turn.firstDelta;
    process.kill(runtimesIn(stateFolder)[0].pid, "SIGKILL");
    expect(await turn.result).toMatchObject({ outcome: "failed", reason: "interrupted" });
    expect(await asker.ask("again")).toMatchObject({ text: "echo: again" });
    expect(seen()).toContain("old-words");
  });

  test("the account's email leaves in neither a delta nor the answer", async () => {
    const { peer, model } = await rig(name, { prepare: subscribe });
    model.next({ text: `Write to ${OWNER_EMAIL.toUpperCase()} or owner@other.example, the owner` });
    const turn = peer().start("Whose agent are you?");
    const answer = "Write to [email withheld] or owner@other.example, the owner";
    expect(await turn.result).toMatchObject({ text: answer });
    expect([turn.resets, turn.deltas.join("")]).toEqual([0, answer]);
    expect(model.requests[0].raw.includes(OWNER_EMAIL)).toBe(name === "claude-code");
  });

  test("each turn reports its own tokens, over all its requests", async () => {
    const it = await rig(name);
    const asker = it.peer({ tools: [recordingTool("search", () => ({ text: "found", isError: false }))] });
    expect((await asker.ask("one request")).tokens).toBe(120);
    expect((await asker.ask("tool search {}")).tokens).toBe(240);
    await it.restart();
    expect((await asker.ask("after a resume")).tokens).toBe(120);
  });
});
