import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type { Cli } from "../context.js";
import { defaultDatabase } from "../paths.js";

function sourceOption(flags: string): Option {
  return new Option(flags, "the server's SQLite file").env("CCD_DB").default(defaultDatabase(), "as for `ccd serve`");
}

export function defineDatabaseCommands(admin: Command, cli: Cli): void {
  admin
    .command("backup <file>")
    .description("Write a copy of the SQLite database, while the server runs")
    .addOption(sourceOption("--db <file>"))
    .action(async (file: string, { db }: { db: string }) => {
      const { backUp } = await import("../../control-plane/operations/backup.js");
      backUp(db, file);
      cli.show({ file: resolve(file) }, [`Wrote ${resolve(file)}.`]);
    });
  admin
    .command("copy-db")
    .description("Copy a SQLite database into an empty PostgreSQL one. Stop the server first")
    .addOption(sourceOption("--from <file>"))
    .requiredOption("--to <url>", "the postgres:// URL")
    .action(async ({ from, to }: { from: string; to: string }) => {
      const { copyStore } = await import("../../control-plane/operations/copy-store.js");
      const tables = await copyStore(from, to);
      const rows = Object.values(tables).reduce((sum, count) => sum + count, 0);
      cli.show({ tables }, [`Copied ${rows} rows. Start \`ccd serve\` with that URL as --db. ${from} is unchanged.`]);
    });
}
