import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { inject } from "vitest";
import { postgresProgram, query } from "./postgres.js";
import { tempFolder } from "./temp-folder.js";

const postgres = inject("postgres");

/** Whether this is `npm run test:postgres`. */
export const ON_POSTGRES = postgres !== undefined;

/** A new database of the kind under test, empty or a copy of one that no server is using. */
export async function testDatabase({ copyOf = undefined } = {}) {
  if (!ON_POSTGRES) {
    const folder = tempFolder();
    if (copyOf) cpSync(dirname(copyOf), folder, { recursive: true });
    return join(folder, "server.db");
  }
  const name = `test_${randomBytes(6).toString("hex")}`;
  await query(
    postgres,
    `create database ${name} template ${copyOf?.split("/").at(-1) ?? "template1"} strategy file_copy`,
  );
  return new URL(name, postgres).href;
}

/** Everything that a database holds. */
export function storedText(db) {
  if (ON_POSTGRES) return execFileSync(postgresProgram("pg_dump"), [db], { encoding: "utf8" });
  const folder = dirname(db);
  return readdirSync(folder)
    .map((file) => readFileSync(join(folder, file), "latin1"))
    .join("");
}
