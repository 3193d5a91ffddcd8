import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename } from "node:path";

/** The processes whose working folder lies in `folder`, which must be a test's own. Linux only. */
export function processesIn(folder) {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const cwd = readlinkSync(`/proc/${pid}/cwd`);
        if (!cwd.startsWith(folder)) return [];
        return [{ pid: Number(pid), cwd, name: basename(readlinkSync(`/proc/${pid}/exe`)) }];
      } catch {
        return [];
      }
    });
}

/** Those that are Claude Code or Codex itself, and no launcher or sandbox around it. */
export function runtimesIn(folder) {
  return processesIn(folder).filter(({ name }) => name === "claude" || name === "codex");
}

export function environmentOf({ pid }) {
  return readFileSync(`/proc/${pid}/environ`, "utf8");
}
