import type { Command } from "commander";
import { agentLines } from "../agent-lines.js";
import type { Cli } from "../context.js";
import { teamOption } from "../flags.js";
import { readDirectory } from "../people.js";

export function define(command: Command, cli: Cli): void {
  command.addOption(teamOption()).action(async ({ team }: { team?: string }) => {
    const directory = await readDirectory(cli, team);
    cli.show(directory, [...agentLines(directory), "", "Being listed grants no task, file, tool or decision."]);
  });
}
