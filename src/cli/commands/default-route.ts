import type { Command } from "commander";
import type { DefaultRoute } from "../../protocol/endpoints.js";
import { endpointRoutes } from "../../protocol/routes/endpoints.js";
import type { Cli } from "../context.js";
import { fields, when } from "../output.js";
import { ownRoute } from "../own-route.js";

function showRoute(cli: Cli, route: DefaultRoute): void {
  const { endpointId, sessionHandle, updatedAt } = route;
  cli.showWire(route, fields({ Endpoint: endpointId, Session: sessionHandle, Set: when(updatedAt) }));
}

export function define(command: Command, cli: Cli): void {
  command
    .command("get")
    .description("Show your default route")
    .action(async () => showRoute(cli, await cli.server.call(endpointRoutes.getDefaultRoute)));
  command
    .command("set")
    .description("Lead new grants to one session")
    .option("--endpoint <id>", "the endpoint (default: your bridge)")
    .option("--session <handle>", "its session")
    .action(async ({ endpoint, session }: { endpoint?: string; session?: string }) => {
      const body = await ownRoute(cli, endpoint, session);
      showRoute(cli, await cli.server.call(endpointRoutes.setDefaultRoute, { body }));
    });
  command
    .command("clear")
    .description("Clear your default route")
    .action(async () => {
      await cli.server.call(endpointRoutes.clearDefaultRoute);
      cli.showWire({ ok: true }, ["Cleared. A running bridge sets it again at its next heartbeat."]);
    });
}
