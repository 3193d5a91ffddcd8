import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { foldAbsolute } from "../policy/path-spelling.js";

/** The real path that a file has, or will have once it is made. */
export function eventualRealPath(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return dirname(path) === path ? path : join(eventualRealPath(dirname(path)), basename(path));
}

/** An absolute path in the form that `protectedMatcher` takes: folded, with a slash after each name. */
export function comparablePath(path: string): string {
  return ["", ...foldAbsolute(path), ""].join("/");
}

/** A folder covers what is in it. Anything else covers each name that starts with its own, as `spool.db-wal` does. */
export function protectedMatcher(protectedPaths: readonly string[]): (comparable: string) => boolean {
  const prefixes = protectedPaths.flatMap((given) => {
    const path = resolve(given);
    const isFolder = existsSync(path) && statSync(path).isDirectory();
    // When the path is a link, side files can lie beside the link or beside its target.
    const places = [eventualRealPath(path), join(eventualRealPath(dirname(path)), basename(path))];
    return places.map(comparablePath).map((place) => (isFolder ? place : place.slice(0, -1)));
  });
  return (comparable) => prefixes.some((prefix) => comparable.startsWith(prefix));
}
