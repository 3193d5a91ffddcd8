import type { Command } from "commander";
import { LIMITS } from "../../protocol/limits.js";
import { grantRoutes } from "../../protocol/routes/grants.js";
import type { Cli } from "../context.js";
import { wholeNumber } from "../flags.js";
import { when } from "../output.js";
import { ownRoute } from "../own-route.js";
import { resolvePerson } from "../people.js";

export function define(command: Command, cli: Cli): void {
  command
    .command("create")
    .description("Let one person request a grant to one session")
    .requiredOption("--audience <person>", "who may use it")
    .option("--endpoint <id>", "the endpoint (default: your bridge)")
    .option("--session <handle>", "its session")
    .option("--ttl <seconds>", "how long the offer stands (default: 600)", wholeNumber(1, LIMITS.offerSeconds))
    .action(async (flags: { audience: string; endpoint?: string; session?: string; ttl?: number }) => {
      const route = await ownRoute(cli, flags.endpoint, flags.session);
      const body = { ...route, audiencePrincipalId: await resolvePerson(cli, flags.audience), ttlSeconds: flags.ttl };
      const offer = await cli.server.call(grantRoutes.createOffer, { body });
      cli.showWire(offer, [
        `Offered ${offer.targetOfferId} to ${flags.audience}. It expires ${when(offer.expiresAt)}.`,
      ]);
    });
  command
    .command("revoke <id>")
    .description("Withdraw an offer. Grants already made stay active")
    .action(async (id: string) => {
      await cli.server.call(grantRoutes.revokeOffer, { params: { id } });
      cli.show({ id, status: "revoked" }, [`Withdrew ${id}.`]);
    });
}
