import type { SQLInputValue, StatementSync } from "node:sqlite";
import { type Dialect, type Kysely, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from "kysely";
import type { Writer } from "./group-commit.js";
import { isRead, kyselyOver, returnsRows } from "./kysely-over.js";
import type { SqliteConnection } from "./sqlite-connection.js";

/** Lists of varying length make endless distinct statements, so the cache is emptied when it reaches this size. */
const CACHED_STATEMENTS = 1000;

const SQLITE: Omit<Dialect, "createDriver"> = {
  createAdapter: () => new SqliteAdapter(),
  createQueryCompiler: () => new SqliteQueryCompiler(),
  createIntrospector: (db) => new SqliteIntrospector(db),
};

function bindable(value: unknown): SQLInputValue {
  if (value === null || typeof value === "string" || typeof value === "number") return value;
  throw new TypeError(`A query parameter must be text, a number or null, not ${typeof value}.`);
}

/** Kysely over one synchronous connection, with each statement prepared once. */
export function sqliteKysely<Tables>(sqlite: SqliteConnection, onChange?: () => void): Kysely<Tables> {
  const statements = new Map<string, { statement: StatementSync; hasRows: boolean }>();
  return kyselyOver(SQLITE, async (compiled) => {
    if (!isRead(compiled)) onChange?.();
    let prepared = statements.get(compiled.sql);
    if (!prepared) {
      if (statements.size >= CACHED_STATEMENTS) statements.clear();
      prepared = { statement: sqlite.prepare(compiled.sql), hasRows: returnsRows(compiled) };
      statements.set(compiled.sql, prepared);
    }
    const { statement, hasRows } = prepared;
    const parameters = compiled.parameters.map(bindable);
    if (hasRows) return { rows: statement.all(...parameters) };
    return { rows: [], numAffectedRows: BigInt(statement.run(...parameters).changes) };
  });
}

export function sqliteWriter<Tables>(sqlite: SqliteConnection): Writer<Tables> {
  const begin = sqlite.prepare("BEGIN IMMEDIATE");
  const commit = sqlite.prepare("COMMIT");
  let changes = 0;
  return {
    sql: sqliteKysely(sqlite, () => changes++),
    // A failing read can end the transaction too.
    marks: () => (sqlite.isTransaction ? changes : ++changes),
    begin: async () => void begin.run(),
    run: async (statement) => sqlite.exec(statement),
    undo: async () => sqlite.exec("ROLLBACK TO job; RELEASE job"),
    async commit() {
      commit.run();
      return true;
    },
    async rollBack() {
      if (sqlite.isTransaction) sqlite.exec("ROLLBACK");
    },
  };
}
