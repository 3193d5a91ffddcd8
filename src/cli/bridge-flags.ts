import { type Command, Option } from "commander";
import type { AdapterName } from "../runtimes/create-adapter.js";
import { seconds, wholeNumber } from "./flags.js";

export const ADAPTERS = ["claude-code", "codex", "fake"] as const satisfies AdapterName[];

export interface BridgeFlags {
  adapter?: AdapterName;
  sessions?: number;
  turnTimeout?: number;
  approvalTimeout?: number;
  turnsPerHour?: number;
  tokensPerDay?: number;
  requireSandbox?: boolean;
  localHelper?: boolean;
  localHelperPort?: number;
  workspace?: string;
  claudePath?: string;
  codexPath?: string;
  model?: string;
  skill?: boolean;
  fakeDelay?: number;
  fakeLog?: string;
}

export function addBridgeFlags(command: Command): Command {
  return command
    .addOption(new Option("--adapter <name>", "the runtime that answers; fake only echoes").choices(ADAPTERS))
    .option("--sessions <count>", "how many turns may run at once (default: 4)", wholeNumber(1))
    .option("--turn-timeout <seconds>", "how long a turn may take (default: 600)", seconds)
    .option(
      "--approval-timeout <seconds>",
      "how long you have to approve (default: 30 minutes for a write, else 12 hours)",
      seconds,
    )
    .option("--turns-per-hour <count>", "for each peer; 0 is no limit (default: 60, none for fake)", wholeNumber(0))
    .option(
      "--tokens-per-day <count>",
      "for each peer; 0 is no limit (default: 5000000, none for fake)",
      wholeNumber(0),
    )
    .option("--require-sandbox", "refuse to start where no OS sandbox works")
    .option("--workspace <folder>", "the default for --folder (default: here); naming it shares nothing")
    .addOption(new Option("--claude-path <file>", "the claude program").env("CLAUDE_CODE_PATH"))
    .addOption(new Option("--codex-path <file>", "the codex program").env("CODEX_PATH"))
    .option("--model <name>", "the model (default: the one in the runtime's own settings)")
    .option("--no-skill", "do not install or update the delegation skill")
    .option("--fake-delay <ms>", "slow each turn of the fake runtime", wholeNumber(0))
    .option("--fake-log <file>", "append a JSON line for each turn of the fake runtime")
    .option(
      "--local-helper-port <port>",
      "where the web console reaches the folder picker (default: 43177)",
      wholeNumber(0, 65_535),
    )
    .option("--no-local-helper", "open no port for the web console");
}
