import type { Command } from "commander";
import { identityRoutes } from "../../protocol/routes/identity.js";
import type { Cli } from "../context.js";
import { openBrowser } from "../desktop.js";
import { note, when } from "../output.js";

export function define(command: Command, cli: Cli): void {
  command.option("--no-open", "only print the link").action(async ({ open }: { open: boolean }) => {
    const link = await cli.server.call(identityRoutes.createSignInLink);
    note(`This link signs a browser in as you. It works once, and expires ${when(link.expiresAt)}.`);
    cli.show(link, [link.url]);
    if (open && !cli.json) await openBrowser(link.url);
  });
}
