import { readdirSync } from "node:fs";
import { join } from "node:path";
import { makePrivateFolder } from "../../base/private-file.js";
import type { Mount } from "./mounts.js";

/**
 * A token refresh takes a lock and renames a new file over `loginFile`, which fails when that file alone is mounted.
 * The refreshed token would be lost, and the owner logged out. So the folder is shared, with all but `needed` covered.
 */
export function loginFolder(
  folder: string,
  loginFile: string,
  needed: RegExp,
): { mounts: Mount[]; sandboxObstacle?: string } {
  makePrivateFolder(folder);
  const entries = readdirSync(folder, { withFileTypes: true });
  // What a link points at is hidden already, or covered by its own name.
  const covered = entries.filter((entry) => !needed.test(entry.name) && !entry.isSymbolicLink());
  const linked = entries.some((entry) => entry.name === loginFile && entry.isSymbolicLink());
  return {
    mounts: [
      { path: folder, access: "write" },
      ...covered.map(({ name }): Mount => ({ path: join(folder, name), access: "hidden" })),
    ],
    sandboxObstacle: linked
      ? `${join(folder, loginFile)} is a link, so a refreshed token could not be saved.`
      : undefined,
  };
}
