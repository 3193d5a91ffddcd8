import { type Command, CommanderError } from "commander";
import { CcdError, messageOf } from "../protocol/errors.js";
import { commandLine } from "./command-line.js";
import type { Cli } from "./context.js";
import { exitCodeOf } from "./exit-codes.js";
import { indent, note, printJson } from "./output.js";

interface Situation {
  /** Absent when no command was reached. */
  cli: Cli | undefined;
  command: Command;
  json: boolean;
}

function pathOf(command: Command): string[] {
  return command.parent ? [...pathOf(command.parent), command.name()] : [];
}

function explain(error: unknown, { cli, command }: Situation): CcdError {
  if (error instanceof CommanderError) {
    const message = error.code === "commander.help" ? "name a command" : error.message.replace(/^error: /, "");
    return new CcdError("invalid_request", message, { next: `See: ${commandLine(...pathOf(command), "--help")}` });
  }
  if (!(error instanceof CcdError)) return new CcdError("internal_error", messageOf(error));
  const next = cli?.remedyFor(error) ?? error.next;
  return new CcdError(error.code, error.message, { next, issues: error.issues });
}

/** Says what went wrong and what mends it. */
export function noteFailure(message: string, next: string | undefined): void {
  const [first, ...rest] = message.split(/\r?\n/);
  note(`ccd: ${first}`, ...[...rest, next].flatMap((text) => (text ? indent(text) : [])));
}

/** Returns the exit code. */
export function reportFailure(error: unknown, situation: Situation): number {
  const { code, message, next, issues } = explain(error, situation);
  noteFailure(message, next);
  if (process.env.CCD_DEBUG && error instanceof Error) note(...indent(error.stack ?? ""));
  if (situation.json) printJson({ error: { code, message, next, issues } });
  return exitCodeOf(code);
}
