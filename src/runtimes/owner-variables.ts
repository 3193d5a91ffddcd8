import type { AdapterName } from "./create-adapter.js";
import type { AdapterOptions } from "./options.js";
import { allowedVariables } from "./process/environment.js";

async function variablesGivenTo(name: AdapterName, options: AdapterOptions): Promise<Record<string, string>> {
  if (name === "claude-code") return (await import("./claude-code/setup.js")).readClaudeSetup(options).env;
  if (name === "codex") return (await import("./codex/setup.js")).readCodexSetup(options).env;
  return {};
}

/** Those of the owner's variables that an adapter needs, for a bridge that will start without their shell. */
export async function ownerVariables(name: AdapterName, options: AdapterOptions): Promise<Record<string, string>> {
  const given = await variablesGivenTo(name, options);
  return allowedVariables(options.env, (variable) => Object.hasOwn(given, variable));
}
