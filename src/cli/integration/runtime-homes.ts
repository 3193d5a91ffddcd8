import { homedir } from "node:os";
import { join } from "node:path";
import type { Runtime } from "../../protocol/endpoints.js";

/** Where a runtime keeps the user's own settings and skills. */
export function homeOfRuntime(runtime: Runtime): string {
  const { CLAUDE_CONFIG_DIR, CODEX_HOME } = process.env;
  return runtime === "codex"
    ? CODEX_HOME || join(homedir(), ".codex")
    : CLAUDE_CONFIG_DIR || join(homedir(), ".claude");
}
