import type { Command } from "commander";
import type { Cli } from "../context.js";
import { stopService } from "../service/control.js";

export function define(command: Command, cli: Cli): void {
  command.action(async () => {
    const stopped = await stopService(cli);
    const lines = ["The bridge has stopped, and stays stopped. Asks wait for it.", `Start it: ${cli.command("start")}`];
    cli.show({ stopped }, stopped ? lines : ["No bridge was running."]);
  });
}
