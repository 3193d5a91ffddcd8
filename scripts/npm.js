import { execSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

/** Installs a folder's locked dependencies, unless they are already newer than its lockfile. */
export function installIfStale(folder) {
  const installed = join(folder, "node_modules", ".package-lock.json");
  const lockfile = join(folder, "package-lock.json");
  if (existsSync(installed) && statSync(installed).mtimeMs >= statSync(lockfile).mtimeMs) return;
  // `npm install -g <git url>` hands its own --global down to us. Stdout stays clean for the command that follows.
  execSync("npm ci --global=false --ignore-scripts --include=dev --include=optional --no-audit --no-fund", {
    cwd: folder,
    stdio: ["ignore", 2, 2],
  });
}
