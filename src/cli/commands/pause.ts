import type { Command } from "commander";
import { oversightRoutes } from "../../protocol/local-api/oversight.js";
import type { Cli } from "../context.js";

export function define(command: Command, cli: Cli): void {
  command.action(async () => {
    await cli.bridge.call(oversightRoutes.setPaused, { body: { paused: true } });
    cli.show({ paused: true }, [
      "Paused. New asks wait, and so does any file access of a turn that is running.",
      `Go on: ${cli.command("resume")}`,
    ]);
  });
}
