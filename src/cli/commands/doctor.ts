import type { Command } from "commander";
import { checkLines, runChecks } from "../checks.js";
import type { Cli } from "../context.js";
import { EXIT } from "../exit-codes.js";

export function define(command: Command, cli: Cli): void {
  command.action(async () => {
    const checks = await runChecks(cli);
    const ok = checks.every((check) => check.ok);
    cli.showWire({ ok, checks }, [...checkLines(checks), "", ok ? "All is well." : "Something needs mending."]);
    if (!ok) process.exitCode = EXIT.failed;
  });
}
