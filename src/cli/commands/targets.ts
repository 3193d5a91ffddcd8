import type { Command } from "commander";
import { grantRoutes } from "../../protocol/routes/grants.js";
import type { Cli } from "../context.js";
import { table, when } from "../output.js";
import { resolvePerson } from "../people.js";

export function define(command: Command, cli: Cli): void {
  command.requiredOption("--person <person>", "whom to reach").action(async ({ person }: { person: string }) => {
    const targets = await cli.server.call(grantRoutes.listTargets, {
      query: { personId: await resolvePerson(cli, person) },
    });
    const rows = targets.map(({ label, available, targetOfferId = "", expiresAt }) => [
      label,
      available ? "yes" : "no",
      targetOfferId,
      expiresAt ? when(expiresAt) : "",
    ]);
    cli.showWire(targets, table(["TARGET", "AVAILABLE", "OFFER", "EXPIRES"], rows, `Nothing leads to ${person}.`));
  });
}
