import { execFile } from "node:child_process";
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { isDeepStrictEqual, promisify } from "node:util";
import { parse as parseToml } from "smol-toml";
import * as z from "zod";
import { MINUTE } from "../../base/clock.js";
import { makePrivateFolder } from "../../base/private-file.js";
import type { Runtime } from "../../protocol/endpoints.js";
import { CcdError, messageOf } from "../../protocol/errors.js";
import { findProgram } from "../../runtimes/process/find-program.js";
import { readSettingsFile } from "../../runtimes/settings-file.js";
import { SCRIPT, shellWords } from "../command-line.js";
import { defaultSpool } from "../paths.js";
import { homeOfRuntime } from "./runtime-homes.js";

// The settings are only read here. The runtime's own `mcp` command writes them, and leaves the rest as it is.

export interface Registration {
  runtime: Runtime;
  spool: string;
  /** The runtime's program. Default: the one that the bridge would run. */
  program?: string;
}

const entrySchema = z.looseObject({ command: z.string().default(""), args: z.array(z.string()).default([]) });
type Entry = z.infer<typeof entrySchema>;
const serversSchema = z.object({ ccd: entrySchema.optional() }).optional();
const settingsSchema = z.object({ mcpServers: serversSchema, mcp_servers: serversSchema });

function readEntry(runtime: Runtime): Entry | undefined {
  if (runtime === "codex") {
    return readSettingsFile(join(homeOfRuntime(runtime), "config.toml"), parseToml, settingsSchema).mcp_servers?.ccd;
  }
  const file = join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json");
  return readSettingsFile(file, JSON.parse, settingsSchema).mcpServers?.ccd;
}

/** The spool that an entry serves. Undefined for another program's server of the same name. */
function spoolOf({ command, args }: Entry): string | undefined {
  const words = [command, ...args];
  if (!/^ccd(\.js|\.cmd)?$/.test(basename(words[words.indexOf("mcp") - 1] ?? ""))) return undefined;
  const named = words.findLast((word, index) => words[index - 1] === "--spool" || word.startsWith("--spool="));
  return resolve(named?.replace(/^--spool=/, "") ?? defaultSpool());
}

/** Registering again would drop whatever the user added, such as a rule that a tool must prompt. */
function isEdited({ command: _command, args, type: _type, env = {}, ...added }: Entry): boolean {
  const flags = args.slice(args.indexOf("mcp") + 1);
  const onlySpool = flags.length === 0 || (flags.length === 2 && flags[0] === "--spool");
  return !onlySpool || !isDeepStrictEqual([env, added], [{}, {}]);
}

async function runMcpCommand({ runtime, program }: Registration, verb: string, ...rest: string[]): Promise<void> {
  const { CODEX_PATH, CLAUDE_CODE_PATH } = process.env;
  const name = program || (runtime === "codex" ? CODEX_PATH || "codex" : CLAUDE_CODE_PATH || "claude");
  const words = ["mcp", verb, ...(runtime === "codex" ? [] : ["--scope", "user"]), "ccd", ...rest];
  try {
    const found = findProgram(name, process.env);
    if (!found) throw new Error(`${name} was not found.`);
    const [file, ...first] = found.argv;
    // Codex refuses a CODEX_HOME that does not exist yet.
    makePrivateFolder(homeOfRuntime(runtime));
    await promisify(execFile)(file, [...first, ...words], { timeout: MINUTE, windowsHide: true });
  } catch (cause) {
    throw new CcdError("runtime_unavailable", `Could not ${verb} ccd's MCP server in ${runtime}: ${messageOf(cause)}`, {
      next: `Do it by hand: ${shellWords([name, ...words])}`,
    });
  }
}

/** Makes the runtime's MCP server `ccd` this installation, on this spool. */
export async function registerMcp(registration: Registration): Promise<"registered" | "unchanged" | "kept"> {
  // Whole paths, because a runtime started from a desktop has another PATH.
  const wanted = [process.execPath, realpathSync(SCRIPT), "mcp", "--spool", registration.spool];
  const entry = readEntry(registration.runtime);
  if (entry) {
    if (isDeepStrictEqual([entry.command, ...entry.args], wanted)) return "unchanged";
    if (spoolOf(entry) === undefined || isEdited(entry)) return "kept";
    await runMcpCommand(registration, "remove");
  }
  await runMcpCommand(registration, "add", "--", ...wanted);
  return "registered";
}

export function describeRegistration(runtime: Runtime, outcome: Awaited<ReturnType<typeof registerMcp>>): string {
  return {
    registered: `Registered the MCP server ccd with ${runtime}. New conversations there can ask your teammates.`,
    unchanged: `The MCP server ccd is registered with ${runtime}.`,
    kept: `Kept the MCP server named ccd that you set up in ${runtime}. Remove it there to get ccd's own.`,
  }[outcome];
}

export function isRegisteredElsewhere({ runtime, spool }: Registration): boolean {
  const entry = readEntry(runtime);
  return ((entry && spoolOf(entry)) ?? spool) !== spool;
}

/** An entry that leads to another spool, or another program, is kept. */
export async function unregisterMcp(registration: Registration): Promise<"removed" | "absent" | "kept"> {
  const entry = readEntry(registration.runtime);
  if (!entry) return "absent";
  if (spoolOf(entry) !== registration.spool) return "kept";
  await runMcpCommand(registration, "remove");
  return "removed";
}
