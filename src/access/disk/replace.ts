import { closeSync, fchmodSync, fsyncSync, openSync, renameSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
import { newId } from "../../base/ids.js";
import { refusal } from "../policy/reasons.js";
import type { Folder } from "./folder.js";
import { readFile, statOf } from "./read.js";

/** `null` stands for no file. */
export function sameBytes(a: Uint8Array | null, b: Uint8Array | null): boolean {
  return a === null || b === null ? a === b : Buffer.compare(a, b) === 0;
}

function confirmContent(folder: Folder, name: string, expected: Uint8Array | null): void {
  const current = statOf(folder, name) ? readFile(folder, name).bytes : null;
  if (!sameBytes(current, expected)) throw refusal("changed_since_read");
}

/** Turns a file that holds `before` into one that holds `after`, in one step and with its mode. */
export function replaceFile(folder: Folder, name: string, before: Uint8Array | null, after: Uint8Array | null): void {
  if (after === null) {
    confirmContent(folder, name, before);
    unlinkSync(folder.at(name));
    return;
  }
  const mode = statOf(folder, name)?.mode;
  const draft = newId(".ccd-draft");
  const descriptor = openSync(folder.at(draft), "wx", mode === undefined ? 0o666 : 0o600);
  try {
    try {
      folder.guard(() => folder.confirmFile(descriptor, draft));
      writeFileSync(descriptor, after);
      if (mode !== undefined) fchmodSync(descriptor, mode & 0o777);
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    confirmContent(folder, name, before);
    renameSync(folder.at(draft), folder.at(name));
  } catch (error) {
    rmSync(folder.at(draft), { force: true });
    throw error;
  }
}
