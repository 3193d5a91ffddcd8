import type { Command } from "commander";
import type { Cli } from "../context.js";
import { defineStart } from "../service/start-command.js";

export function define(command: Command, cli: Cli): void {
  defineStart(command, cli, { restart: true });
}
