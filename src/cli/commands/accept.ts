import type { Command } from "commander";
import type { Grant } from "../../protocol/grants.js";
import type { Cli } from "../context.js";
import { expiryOf, onlyPendingRequest, requesterOf } from "../grants.js";
import { type AcceptFlags, acceptRequest, addAcceptFlags } from "../owner/accept-request.js";
import { whatItOpens } from "../owner/access-flags.js";

function consentLines(cli: Cli, grant: Grant): string[] {
  const { id, mode, relationshipId } = grant;
  const who = requesterOf(grant);
  if (relationshipId) {
    const revoke = cli.command("relationships", "revoke", relationshipId);
    return [`Accepted. ${who} may ask your agent from now on.`, `End it: ${revoke}`];
  }
  const allowed = mode === "once" ? "gets one answer" : "may ask your agent";
  return [
    `Accepted. ${who} ${allowed}. The grant ends ${expiryOf(grant)}.`,
    `End it sooner: ${cli.command("connect", "revoke", id)}`,
  ];
}

/** Also defines `connect accept`. */
export function define(command: Command, cli: Cli): void {
  addAcceptFlags(command)
    .argument("[id]", "the request (default: the only one that is waiting)")
    .action(async (given: string | undefined, flags: AcceptFlags) => {
      const id = given ?? (await onlyPendingRequest(cli, "accept"));
      const grant = await acceptRequest(cli, id, flags);
      cli.showWire(grant, [
        ...consentLines(cli, grant),
        ...(grant.projectGrant ? await whatItOpens(cli, grant.projectGrant) : []),
      ]);
    });
}
