import { existsSync, realpathSync } from "node:fs";
import { sep } from "node:path";

/** What a sandboxed process may do with a file or a whole folder. A later mount overrules an earlier one. */
export interface Mount {
  path: string;
  access: "read" | "write" | "hidden";
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder + sep);
}

/** Leaves out what does not exist, and puts the target of a link before the link. */
export function withTargets(mounts: readonly Mount[]): Mount[] {
  return mounts
    .filter(({ path }) => existsSync(path))
    .flatMap(({ path, access }) => [...new Set([realpathSync(path), path])].map((each) => ({ path: each, access })));
}
