import type { Command } from "commander";
import { grantRoutes } from "../../protocol/routes/grants.js";
import type { Cli } from "../context.js";
import { onlyPendingRequest } from "../grants.js";

export function define(command: Command, cli: Cli): void {
  command.argument("[id]", "the request (default: the only one that is waiting)").action(async (given?: string) => {
    const id = given ?? (await onlyPendingRequest(cli, "deny"));
    await cli.server.call(grantRoutes.decline, { params: { id } });
    cli.show({ id, status: "declined" }, [`Denied ${id}.`]);
  });
}
