import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";

const DIFF_TIMEOUT_MS = 100;

export interface FileChange {
  /** From the shared folder, with forward slashes. */
  path: string;
  /** `null` when the write made the file. */
  before: Uint8Array | null;
  after: Uint8Array;
}

function wholeSide(sign: "-" | "+", text: string): { range: string; body: string } {
  const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const ending = text === "" || text.endsWith("\n") ? "" : "\n\\ No newline at end of file\n";
  const body = lines.map((line) => sign + line).join("") + ending;
  return { range: `${sign}${Math.min(1, lines.length)},${lines.length}`, body };
}

/** A unified diff. When a short one takes too long to find, it replaces every line, so no change goes unshown. */
export function diffOf({ path, before, after }: FileChange): string {
  const [oldName, newName] = [before === null ? "/dev/null" : `a/${path}`, `b/${path}`];
  const [oldText, newText] = [Buffer.from(before ?? []).toString(), Buffer.from(after).toString()];
  const options = { context: 3, timeout: DIFF_TIMEOUT_MS, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch(oldName, newName, oldText, newText, undefined, undefined, options);
  if (patch !== undefined) return patch;
  const [removed, added] = [wholeSide("-", oldText), wholeSide("+", newText)];
  return `--- ${oldName}\n+++ ${newName}\n@@ ${removed.range} ${added.range} @@\n${removed.body}${added.body}`;
}
