// The owner's own conversation, with all their tools and settings, as a real process of each runtime.
import { spawn } from "node:child_process";
import { EventEmitter, on, once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Agent, WebSocket } from "undici";
import { expect, onTestFinished } from "vitest";
import { BINARIES } from "./binaries.js";

function run(binary, args, options) {
  const child = spawn(binary, args, { ...options, stdio: ["pipe", "pipe", "ignore"] });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  return child;
}

/** Listens from the moment that it is called. */
async function next(messages, wanted) {
  for await (const [line] of on(messages, "line")) {
    const message = JSON.parse(line);
    if (wanted(message)) return message;
  }
}

function openClaude(owner, cwd) {
  const scratch = join(owner.home, "..");
  const env = {
    ...owner.env,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    XDG_RUNTIME_DIR: scratch,
    CLAUDE_CODE_TMPDIR: scratch,
  };
  const args = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
  const child = run(BINARIES.claude, args, { cwd, env });
  const messages = createInterface({ input: child.stdout });
  return {
    async say(content) {
      const ended = next(messages, ({ type }) => type === "result");
      child.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`);
      return (await ended).result;
    },
  };
}

async function openCodex(owner, cwd) {
  const socketPath = join(owner.home, ".codex", "app-server-control", "app-server-control.sock");
  if (!existsSync(socketPath)) {
    // What the daemon runs, without the copy of Codex and the updater that the daemon installs.
    run(BINARIES.codex, ["app-server", "--listen", "unix://", "--disable", "plugins"], {
      cwd: owner.home,
      env: owner.env,
    });
    await expect.poll(() => existsSync(socketPath), { timeout: 30_000 }).toBe(true);
  }
  const socket = new WebSocket("ws://localhost/", { dispatcher: new Agent({ connect: { socketPath } }) });
  const messages = new EventEmitter();
  socket.addEventListener("message", ({ data }) => messages.emit("line", data));
  await once(socket, "open");
  const request = async (method, params) => {
    const id = crypto.randomUUID();
    const answered = next(messages, (message) => message.id === id);
    socket.send(JSON.stringify({ id, method, params }));
    return (await answered).result;
  };
  await request("initialize", { clientInfo: { name: "owner", version: "1" } });
  const threadId = (await request("thread/start", { cwd })).thread.id;
  return {
    async say(text) {
      const ended = next(messages, ({ method, params }) => method === "turn/completed" && params.threadId === threadId);
      await request("turn/start", { threadId, input: [{ type: "text", text }] });
      return (await ended).params.turn.items.at(-1)?.text;
    },
  };
}

/** `say` runs one turn of the owner's, and gives its answer. */
export async function openConversation(name, owner, folder = owner.project) {
  return name === "codex" ? openCodex(owner, folder) : openClaude(owner, folder);
}
