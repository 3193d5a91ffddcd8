import { basename, relative, sep } from "node:path";

/** The script that was run: `bin/ccd.js`, or a link to it. */
export const SCRIPT: string = process.argv[1] ?? "ccd";

function quote(word: string): string {
  if (process.platform === "win32") return /^[\w+=:./\\-]+$/.test(word) ? word : `"${word.replaceAll('"', '""')}"`;
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A clone puts no `ccd` on the PATH. */
function launcher(): string[] {
  if (basename(SCRIPT) === "ccd" || SCRIPT.split(sep).includes("node_modules")) return ["ccd"];
  const nearby = relative(process.cwd(), SCRIPT);
  return ["node", nearby.startsWith("..") ? SCRIPT : nearby];
}

export function shellWords(words: string[]): string {
  return words.map(quote).join(" ");
}

/** A command for the user to type, which works as typed however this one was started. */
export function commandLine(...words: string[]): string {
  return shellWords([...launcher(), ...words]);
}
