import { existsSync } from "node:fs";

/** Whether the system names open descriptors, which lets a path start at an open folder. */
export function hasDescriptorPaths(): boolean {
  return process.platform === "linux" && existsSync("/proc/self/fd");
}

export function descriptorPath(descriptor: number): string {
  return `/proc/self/fd/${descriptor}`;
}
