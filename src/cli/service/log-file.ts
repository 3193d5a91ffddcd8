import { appendFileSync, readFileSync, renameSync, statSync } from "node:fs";
import { isErrno } from "../../base/private-file.js";
import { inertLine } from "../../base/terminal-text.js";

/** One older file is kept, so a log takes twice this at most. */
const LARGEST_LOG = 1024 * 1024;

/** Starts the entry of a background bridge that gives up, which `ccd start` looks for. */
export const GAVE_UP = "The bridge could not run.";

export function logFileOf(spool: string): string {
  return `${spool}.log`;
}

/** Never throws: a full disk must not end the bridge. */
export function appendToLog(spool: string, lines: string[]): void {
  const file = logFileOf(spool);
  try {
    if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) >= LARGEST_LOG) renameSync(file, `${file}.1`);
    appendFileSync(file, lines.map((line) => `${inertLine(line)}\n`).join(""), { mode: 0o600 });
  } catch {
    // The log is the only place where this could be said.
  }
}

export function readLog(spool: string): string[] {
  const file = logFileOf(spool);
  return [`${file}.1`, file].flatMap((part) => {
    try {
      return readFileSync(part, "utf8").split("\n").slice(0, -1);
    } catch (error) {
      if (isErrno(error, "ENOENT")) return [];
      throw error;
    }
  });
}

/** The lines of `now` that came after `before`, also when the oldest have been dropped in between. */
export function linesSince(before: string[], now: string[]): string[] {
  const dropped = before.findIndex((_, from) => before.slice(from).every((line, index) => now[index] === line));
  return now.slice(dropped === -1 ? 0 : before.length - dropped);
}
