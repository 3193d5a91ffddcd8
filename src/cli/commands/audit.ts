import type { Command } from "commander";
import { auditRoutes } from "../../protocol/routes/audit.js";
import type { Cli } from "../context.js";
import { table } from "../output.js";

export function define(command: Command, cli: Cli): void {
  command
    .option("--comm-session <id>", "everything about this grant (default: your own actions)")
    .action(async ({ commSession }: { commSession?: string }) => {
      const audit = await cli.server.call(auditRoutes.list, { query: { commSessionId: commSession } });
      const rows = audit.map((row) => [row.createdAt, row.actorPrincipalId, row.action, row.entityId]);
      cli.showWire(audit, table(["TIME", "WHO", "ACTION", "ON"], rows, "Nothing is recorded."));
    });
}
