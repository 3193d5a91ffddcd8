import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { BIN, startProcess } from "./cli.js";

const MANUAL = readFileSync(new URL("../../docs/self-hosting.md", import.meta.url), "utf8");

/** The code block of docs/self-hosting.md that starts with these words. */
export function documented(start) {
  const block = MANUAL.split(/^```.*\n/m).find((text, index) => index % 2 === 1 && text.startsWith(start));
  if (!block) throw new Error(`No code block starts with ${start}.`);
  return block;
}

/** Runs that block as typed, in the machine's home. */
export async function runDocumented(host, start, variables = {}) {
  const env = { ...host.env, PATH: `${dirname(process.execPath)}:${process.env.PATH}`, BIN, ...variables };
  const script = `ccd() { node "$BIN" "$@"; }\n${documented(start)}`;
  const { code, stderr } = await startProcess("/bin/sh", ["-ec", script], { cwd: host.home, env }).done;
  if (code !== 0) throw new Error(stderr);
}
