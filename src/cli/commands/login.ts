import type { Command } from "commander";
import { Option } from "commander";
import { ADAPTERS } from "../bridge-flags.js";
import type { Cli } from "../context.js";
import { addLoginFlags, type LoginFlags, logIn } from "../enrolment/log-in.js";

export function define(command: Command, cli: Cli): void {
  command.addOption(new Option("--runtime <name>", "shown on the approval page").choices(ADAPTERS));
  addLoginFlags(command).action(async (flags: LoginFlags) => {
    const { me, line } = await logIn(cli, flags);
    cli.show({ ...me, server: cli.account.server }, [line]);
  });
}
