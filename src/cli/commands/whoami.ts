import type { Command } from "commander";
import { identityRoutes } from "../../protocol/routes/identity.js";
import type { Cli } from "../context.js";
import { fields } from "../output.js";

export function define(command: Command, cli: Cli): void {
  command.action(async () => {
    const me = await cli.server.call(identityRoutes.whoami);
    cli.showWire(me, fields({ Person: me.principalId, Device: me.deviceId, Server: cli.account.server }));
  });
}
