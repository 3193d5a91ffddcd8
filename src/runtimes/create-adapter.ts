import type { RuntimeAdapter } from "./adapter.js";
import type { AdapterOptions } from "./options.js";

export type AdapterName = "fake" | "claude-code" | "codex";

/** Starts no process, except that `requireSandbox` tries the runtime in one and rejects when that fails. */
export async function createAdapter(name: AdapterName, options: AdapterOptions): Promise<RuntimeAdapter> {
  switch (name) {
    case "claude-code":
      return (await import("./claude-code/adapter.js")).claudeCodeAdapter(options);
    case "codex":
      return (await import("./codex/adapter.js")).codexAdapter(options);
    case "fake": {
      const { fakeAdapter } = await import("./fake/adapter.js");
      return fakeAdapter({ delayMs: options.fakeDelayMs, logFile: options.fakeLogFile, clock: options.clock });
    }
  }
}
