import { closeSync, openSync, readSync, realpathSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join, sep } from "node:path";
import type { Environment } from "../options.js";

export interface Program {
  /** Where it was found. */
  path: string;
  /** What runs it. */
  argv: [string, ...string[]];
  /** The files and folders that it is made of. */
  parts: string[];
}

function isProgram(path: string): boolean {
  try {
    const stats = statSync(path);
    return stats.isFile() && (process.platform === "win32" || (stats.mode & 0o111) !== 0);
  } catch {
    return false;
  }
}

function isNodeScript(file: string): boolean {
  const head = Buffer.alloc(128);
  const descriptor = openSync(file, "r");
  try {
    readSync(descriptor, head);
  } finally {
    closeSync(descriptor);
  }
  return /^#!.*\bnode\b/.test(head.toString("latin1"));
}

/** A relative entry of PATH is skipped: it would run whatever the current folder holds. */
export function findOnPath(name: string, env: Environment): string | undefined {
  return (env.PATH ?? env.Path ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, process.platform === "win32" ? `${name}.exe` : name))
    .find(isProgram);
}

/** `nameOrPath` is looked up on the owner's PATH unless it holds a separator. */
export function findProgram(nameOrPath: string, env: Environment): Program | undefined {
  const path = /[\\/]/.test(nameOrPath) ? nameOrPath : findOnPath(nameOrPath, env);
  if (path === undefined || !isProgram(path)) return undefined;
  const file = realpathSync(path);
  // An npm launcher finds its binary in a sibling package.
  const packages = file.indexOf(`${sep}node_modules${sep}`);
  const installation = packages === -1 ? file : join(file.slice(0, packages), "node_modules");
  // Our own Node runs a script, because a service's PATH may hold none.
  if (isNodeScript(file)) return { path, argv: [process.execPath, file], parts: [process.execPath, installation] };
  // A version manager's shim is one binary that goes by the name it was called by.
  return { path, argv: [isAbsolute(path) ? path : file], parts: [installation, path] };
}
