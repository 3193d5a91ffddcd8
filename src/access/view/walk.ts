import type { Dirent } from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { CcdError } from "../../protocol/errors.js";
import type { Folder } from "../disk/folder.js";
import { asRefusal, entriesOf, statOf } from "../disk/read.js";
import { ACCESS_LIMITS } from "../limits.js";
import { type AccessReason, REASON_TEXT, refusal } from "../policy/reasons.js";
import type { Place } from "./locate.js";
import type { Scope } from "./scope.js";

const SLICE_MS = 8;

export interface Entry {
  /** Open only until the next entry is visited. */
  folder: Folder;
  name: string;
  /** From the shared folder. A folder's ends in a slash. */
  path: string;
  hidden?: Pick<CcdError, "code" | "message">;
}

type Start = Pick<Place, "folder" | "scope" | "path">;

function whyHidden(scope: Scope, entry: Dirent, path: string): AccessReason | undefined {
  const reason = scope.hides(entry.name, entry.isDirectory());
  if (reason) return reason;
  if (entry.isSymbolicLink()) return "symlink";
  if (!entry.isFile() && !entry.isDirectory()) return "special_file";
  const tooDeep = path.length > 2 * ACCESS_LIMITS.pathDepth && path.split("/").length > ACCESS_LIMITS.pathDepth;
  return tooDeep || path.length > ACCESS_LIMITS.pathLength ? "path_too_long" : undefined;
}

function* subfolder({ folder, scope, path }: Start, name: string): Generator<Entry> {
  let child: Folder | undefined;
  try {
    child = folder.child(name);
    const entries = entriesOf(child);
    const mayHaveRules = entries.some((entry) => entry.name.startsWith("."));
    const inner = mayHaveRules ? scope.enter(name).load(child) : scope.enter(name);
    yield* entriesBelow({ folder: child, scope: inner, path }, entries);
  } catch (error) {
    yield { folder, name, path: `${path}/`, hidden: asRefusal(error) };
  } finally {
    child?.close();
  }
}

function* entriesBelow({ folder, scope, path: above }: Start, entries: readonly Dirent[]): Generator<Entry> {
  for (const entry of entries) {
    const { name } = entry;
    const path = above === "" ? name : `${above}/${name}`;
    const code = whyHidden(scope, entry, path);
    const shownPath = entry.isDirectory() ? `${path}/` : path;
    yield { folder, name, path: shownPath, hidden: code && { code, message: REASON_TEXT[code] } };
    if (!code && entry.isDirectory()) yield* subfolder({ folder, scope, path }, name);
  }
}

/**
 * Visits a file, or all that is below a folder in the order of its names, until `visit` says stop. A hidden folder is
 * not entered, and one that fails to open comes a second time, as hidden. It lets the event loop run between slices,
 * and closes the place.
 */
export async function walk(
  place: Place,
  visit: (entry: Entry) => "stop" | undefined | Promise<"stop" | undefined>,
  signal?: AbortSignal,
): Promise<void> {
  try {
    if (place.kind === "missing") throw refusal("not_found");
    let sliceEnd = performance.now() + SLICE_MS;
    for (const entry of place.kind === "file" ? [place] : entriesBelow(place, entriesOf(place.folder))) {
      const visited = visit(entry);
      if (visited && (await visited) === "stop") return;
      if (performance.now() < sliceEnd) continue;
      await setImmediate();
      if (signal?.aborted) throw refusal("access_revoked");
      sliceEnd = performance.now() + SLICE_MS;
    }
  } finally {
    place.folder.close();
  }
}

/** Why an entry is hidden, counting what only a look at the file itself can tell. */
export function inspect({ folder, name, path, hidden }: Entry): Entry["hidden"] {
  if (hidden || path.endsWith("/")) return hidden;
  try {
    const stats = statOf(folder, name);
    if (!stats?.isFile()) return refusal("not_found");
    return stats.nlink === 1 ? undefined : refusal("hard_link");
  } catch (error) {
    return asRefusal(error);
  }
}
