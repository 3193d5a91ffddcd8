import { CcdError } from "../protocol/errors.js";
import type { RuntimeAdapter } from "./adapter.js";
import type { AdapterOptions } from "./options.js";

export type AdapterName = "fake" | "claude-code" | "codex";

/** Starts no runtime process: the first turn does. */
export async function createAdapter(name: AdapterName, options: AdapterOptions): Promise<RuntimeAdapter> {
  if (name !== "fake") throw new CcdError("unsupported", `This build has no adapter for ${name}.`);
  const { fakeAdapter } = await import("./fake/adapter.js");
  return fakeAdapter({ delayMs: options.fakeDelayMs, logFile: options.fakeLogFile, clock: options.clock });
}
