import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { machine, startProcess } from "../../support/cli.js";
import { BINARIES } from "./binaries.js";
import { scriptedModel } from "./scripted-model.js";

const CLAUDE = "-p --input-format stream-json --output-format stream-json --verbose --allowedTools mcp__ccd".split(" ");

function openClaude(host, args) {
  const child = spawn(BINARIES.claude, [...CLAUDE, ...args], { env: host.env, cwd: host.home });
  const closed = once(child, "close");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const claude = {
    /** Sends the first half of a message, and returns what sends the rest and resolves to the turn's answer. */
    type(content) {
      const line = `${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`;
      const half = line.indexOf(content) + Math.floor(content.length / 2);
      child.stdin.write(line.slice(0, half));
      return () => {
        child.stdin.write(line.slice(half));
        return claude.result();
      };
    },
    async result() {
      for (;;) {
        const event = JSON.parse((await lines.next()).value);
        if (event.type === "result") return event.result;
      }
    },
    say: (content) => claude.type(content)(),
    close() {
      child.stdin.end();
      return closed;
    },
  };
  onTestFinished(() => child.kill() && closed);
  return claude;
}

/** The machine of a person who types into their own Claude Code or Codex. Both have default settings and `model`. */
export async function askerMachine() {
  const model = await scriptedModel();
  const host = machine({
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "test-api-key",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    // Anything that is not for loopback goes to the scripted model, which refuses it.
    HTTPS_PROXY: model.url,
    HTTP_PROXY: model.url,
    NO_PROXY: "127.0.0.1",
  });
  Object.assign(host.env, { XDG_RUNTIME_DIR: host.tmp, CLAUDE_CODE_TMPDIR: host.tmp });
  for (const name of ["claude", "codex"]) symlinkSync(BINARIES[name], join(host.bin, name));
  const write = (file, content) => {
    mkdirSync(dirname(join(host.home, file)), { recursive: true });
    writeFileSync(join(host.home, file), content);
  };
  const provider = `name = "Scripted"\nbase_url = "${model.url}/v1"\nwire_api = "responses"\n`;
  write(".codex/config.toml", `# My settings\nmodel_provider = "scripted"\n\n[model_providers.scripted]\n${provider}`);
  const runtime = (name, ...args) => startProcess(BINARIES[name], args, { env: host.env, cwd: host.home }).done;
  return {
    ...host,
    model,
    write,
    /** Runs `claude` or `codex` to its end. */
    runtime,
    claude: (...args) => openClaude(host, args),
    /** The model calls one of our tools in this conversation. Resolves to the result as the model was shown it. */
    async claudeCalls(claude, tool, input = {}) {
      model.next({ call: `mcp__ccd__${tool}`, input });
      await claude.say("Go ahead.");
      return JSON.parse(model.requests.at(-1).toolResult.match(/^\{.*\}/m)[0]);
    },
    /** The same in a run of `codex exec`, whose default model calls tools from JavaScript. */
    async codexCalls(args, tool, input = {}) {
      model.next({
        call: "exec",
        input: `text(JSON.stringify(await tools.mcp__ccd__${tool}(${JSON.stringify(input)})))`,
      });
      const { stderr } = await runtime("codex", "exec", "--skip-git-repo-check", ...args, "Go ahead.");
      const result = JSON.parse(model.requests.at(-1).toolResult.match(/^\{.*\}/m)[0]);
      return { ...(result.structuredContent ?? result), log: stderr };
    },
  };
}
