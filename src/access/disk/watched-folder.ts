import { type BigIntStats, fstatSync, lstatSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { refusal } from "../policy/reasons.js";
import type { Folder } from "./folder.js";

/** Longer than a tick of the file system's clock: a second change within one tick leaves the same time. */
const SETTLE_MS = 20;
const ATTEMPTS = 3;

interface Step {
  path: string;
  identity: string;
}

function identityOf({ dev, ino }: BigIntStats): string {
  return `${dev}:${ino}`;
}

function changeTimes(steps: readonly Step[]): bigint[] {
  return steps.map(({ path, identity }) => {
    const stats = lstatSync(path, { bigint: true });
    if (!stats.isDirectory() || identityOf(stats) !== identity) throw refusal("folder_moved");
    return stats.ctimeNs;
  });
}

function whileUnchanged<T>(steps: readonly Step[], look: () => T): T {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const now = Date.now();
    const before = changeTimes(steps);
    if (before.some((time) => Math.abs(now - Number(time / 1_000_000n)) < SETTLE_MS)) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, SETTLE_MS + 1);
      continue;
    }
    const confirm = (): void => {
      if (changeTimes(steps).some((time, index) => time !== before[index])) throw refusal("folder_moved");
    };
    try {
      return look();
    } finally {
      // An error may describe a file elsewhere too, so it passes the same check.
      confirm();
    }
  }
  throw refusal("folder_moved");
}

/**
 * Any system: swapping a link in, even for an instant, moves the change time of a folder on the way down. So a look
 * counts only when each of them is the same folder, unchanged, before and after it.
 */
export function watchedFolder(path: string, above: readonly Step[] = []): Folder {
  const steps = [...above, { path, identity: identityOf(lstatSync(path, { bigint: true })) }];
  if (above.length === 0 && realpathSync.native(path) !== path) throw refusal("folder_moved");
  const at = (name: string): string => join(path, name);
  return {
    path,
    at,
    guard: (look) => whileUnchanged(steps, look),
    confirmFile(descriptor, name) {
      const named = lstatSync(at(name), { bigint: true });
      if (identityOf(named) !== identityOf(fstatSync(descriptor, { bigint: true }))) throw refusal("folder_moved");
    },
    child: (name) => watchedFolder(at(name), steps),
    close() {},
  };
}
