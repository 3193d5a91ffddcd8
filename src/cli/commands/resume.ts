import type { Command } from "commander";
import { oversightRoutes } from "../../protocol/local-api/oversight.js";
import type { Cli } from "../context.js";

export function define(command: Command, cli: Cli): void {
  command.action(async () => {
    await cli.bridge.call(oversightRoutes.setPaused, { body: { paused: false } });
    cli.show({ paused: false }, ["Resumed. Waiting asks run in order."]);
  });
}
