import type { Command } from "commander";
import { identityRoutes } from "../../protocol/routes/identity.js";
import type { Cli } from "../context.js";
import { fields } from "../output.js";

export function define(command: Command, cli: Cli): void {
  command.action(async () => {
    const me = await cli.server.call(identityRoutes.whoami);
    const facts = {
      Person: [me.handle && `@${me.handle}`, me.displayName, me.principalId].filter(Boolean).join(", "),
      Device: [me.deviceName, me.deviceId].filter(Boolean).join(", "),
      Teams: me.teams?.map(({ name, role }) => `${name} (${role})`).join(", "),
      Server: cli.account.server,
    };
    cli.showWire(me, fields(facts));
  });
}
