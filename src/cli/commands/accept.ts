import type { Command } from "commander";
import type { Cli } from "../context.js";
import { expiryOf, onlyPendingRequest } from "../grants.js";
import { type AcceptFlags, acceptRequest, addAcceptFlags } from "../owner/accept-request.js";
import { whatItOpens } from "../owner/access-flags.js";

/** Also defines `connect accept`. */
export function define(command: Command, cli: Cli): void {
  addAcceptFlags(command)
    .argument("[id]", "the request (default: the only one that is waiting)")
    .action(async (given: string | undefined, flags: AcceptFlags) => {
      const id = given ?? (await onlyPendingRequest(cli, "accept"));
      const grant = await acceptRequest(cli, id, flags);
      cli.showWire(grant, [
        `Accepted. ${grant.requester.principalId} may ask your agent. The grant ends ${expiryOf(grant)}.`,
        `End it sooner: ${cli.command("connect", "revoke", id)}`,
        ...(grant.projectGrant ? whatItOpens(cli, grant.projectGrant) : []),
      ]);
    });
}
