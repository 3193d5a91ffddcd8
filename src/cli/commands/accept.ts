import type { Command } from "commander";
import { grantRoutes } from "../../protocol/routes/grants.js";
import type { Cli } from "../context.js";
import { expiryOf, onlyPendingRequest } from "../grants.js";

/** Also defines `connect accept`. */
export function define(command: Command, cli: Cli): void {
  command.argument("[id]", "the request (default: the only one that is waiting)").action(async (given?: string) => {
    const id = given ?? (await onlyPendingRequest(cli, "accept"));
    const grant = await cli.server.call(grantRoutes.accept, { params: { id } });
    cli.showWire(grant, [
      `Accepted. ${grant.requester.principalId} may ask your agent. The grant ends ${expiryOf(grant)}.`,
      `End it sooner: ${cli.command("connect", "revoke", id)}`,
    ]);
  });
}
