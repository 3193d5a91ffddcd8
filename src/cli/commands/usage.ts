import type { Command } from "commander";
import { oversightRoutes } from "../../protocol/local-api/oversight.js";
import type { Cli } from "../context.js";
import { table } from "../output.js";
import { namesOf } from "../people.js";

export function define(command: Command, cli: Cli): void {
  command.action(async () => {
    const usage = await cli.bridge.call(oversightRoutes.usage);
    const { turnsPerHour = "any number of", tokensPerDay = "any number of" } = usage.limits;
    const nameOf = await namesOf(
      cli,
      usage.peers.map(({ peer }) => peer),
    );
    const rows = usage.peers.map((row) =>
      [nameOf(row.peer), row.turnsLastHour, row.turnsLastDay, row.tokensLastDay].map(String),
    );
    cli.show(usage, [
      ...table(["PERSON", "TURNS, 1 H", "TURNS, 24 H", "TOKENS, 24 H"], rows, "Nobody has had a turn in 24 hours."),
      `Each person may use ${turnsPerHour} turns an hour and ${tokensPerDay} tokens a day.`,
    ]);
  });
}
