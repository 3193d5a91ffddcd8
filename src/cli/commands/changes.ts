import type { Command } from "commander";
import { type ChangeSet, oversightRoutes } from "../../protocol/local-api/oversight.js";
import type { Cli } from "../context.js";
import { limitOption } from "../flags.js";
import { indent, when } from "../output.js";
import { namesOf } from "../people.js";

function linesOf(cli: Cli, { askId, peer, task, folder, files, createdAt, undoneAt }: ChangeSet): string[] {
  return [
    `${askId}  from ${peer}, ${when(createdAt)}, in ${folder}`,
    ...indent(task, "  > "),
    ...files.flatMap(({ diff }) => indent(diff.trimEnd(), "  | ")),
    undoneAt ? `  Undone ${when(undoneAt)}.` : `  Take it back: ${cli.command("undo", askId)}`,
  ];
}

export function define(command: Command, cli: Cli): void {
  command
    .argument("[ask]", "one ask (default: the latest that wrote a file)")
    .addOption(limitOption())
    .action(async (askId: string | undefined, { limit }: { limit: number }) => {
      const changes = await cli.bridge.call(oversightRoutes.changes, { query: { askId, limit } });
      const nameOf = await namesOf(
        cli,
        changes.map(({ peer }) => peer),
      );
      const lines = changes
        .flatMap((change) => ["", ...linesOf(cli, { ...change, peer: nameOf(change.peer) })])
        .slice(1);
      cli.show(changes, changes.length === 0 ? ["No ask has written a file."] : lines);
    });
}
