import type { Command } from "commander";
import { askRoutes } from "../../protocol/local-api/asks.js";
import { followAsk } from "../asks/follow-ask.js";
import type { Cli } from "../context.js";
import { clientIdOption, grantTtlOption, timeoutOption } from "../flags.js";
import { resolvePerson } from "../people.js";
import { readContextFile, readWords } from "../read-input.js";

interface Flags {
  clientId?: string;
  correlationId?: string;
  ttl?: number;
  timeout: number;
  contextFile?: string;
  project?: string;
  wait: boolean;
}

export function define(command: Command, cli: Cli): void {
  command
    .argument("<person>", "whose agent to ask")
    .argument("<task...>", "what to ask; - reads it from standard input")
    .option("--project <id-or-folder>", "which of the projects that they share with you")
    .option("--context-file <file>", "a JSON context capsule to send along")
    .addOption(timeoutOption())
    .option("--no-wait", "print the ask's id, and leave it with the bridge")
    .addOption(grantTtlOption())
    .addOption(clientIdOption())
    .option("--correlation-id <id>", "an id that the reply carries back")
    .action(async (person: string, words: string[], flags: Flags) => {
      const body = {
        task: await readWords(words),
        context: flags.contextFile === undefined ? undefined : await readContextFile(flags.contextFile),
        to: await resolvePerson(cli, person),
        project: flags.project,
        ttlMinutes: flags.ttl,
        clientMessageId: flags.clientId,
        correlationId: flags.correlationId,
      };
      const { id } = await cli.bridge.call(askRoutes.create, { body });
      await followAsk(cli, id, flags);
    });
}
