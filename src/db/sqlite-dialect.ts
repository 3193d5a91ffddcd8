import type { SQLInputValue, StatementSync } from "node:sqlite";
import {
  type CompiledQuery,
  type DatabaseConnection,
  Kysely,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
} from "kysely";
import type { SqliteConnection } from "./sqlite-connection.js";

/** Lists of varying length make endless distinct statements, so the cache is emptied when it reaches this size. */
const CACHED_STATEMENTS = 1000;

function bindable(value: unknown): SQLInputValue {
  if (value === null || typeof value === "string" || typeof value === "number") return value;
  throw new TypeError(`A query parameter must be text, a number or null, not ${typeof value}.`);
}

function returnsRows({ query, sql }: CompiledQuery): boolean {
  if (query.kind === "RawNode") return /^\s*(select|with|pragma|explain)\b|\breturning\b/i.test(sql);
  return query.kind === "SelectQueryNode" || ("returning" in query && query.returning !== undefined);
}

function unsupported(): never {
  throw new Error("Transactions go through Database.write, and results are not streamed.");
}

/** Kysely over one synchronous connection, with each statement prepared once. */
export function sqliteKysely<Tables>(sqlite: SqliteConnection): Kysely<Tables> {
  const statements = new Map<string, StatementSync>();

  function prepare(sql: string): StatementSync {
    const cached = statements.get(sql);
    if (cached) return cached;
    if (statements.size >= CACHED_STATEMENTS) statements.clear();
    const statement = sqlite.prepare(sql);
    statements.set(sql, statement);
    return statement;
  }

  const connection: DatabaseConnection = {
    async executeQuery<Row>(compiled: CompiledQuery): Promise<QueryResult<Row>> {
      const statement = prepare(compiled.sql);
      const parameters = compiled.parameters.map(bindable);
      if (!returnsRows(compiled)) return { rows: [], numAffectedRows: BigInt(statement.run(...parameters).changes) };
      // biome-ignore lint/nursery/noUnsafeTypeAssertion: the one place where rows take the type that Kysely derived.
      return { rows: statement.all(...parameters) as Row[] };
    },
    streamQuery: unsupported,
  };

  return new Kysely<Tables>({
    dialect: {
      createAdapter: () => new SqliteAdapter(),
      createQueryCompiler: () => new SqliteQueryCompiler(),
      createIntrospector: (db) => new SqliteIntrospector(db),
      createDriver: () => ({
        init: async () => {},
        acquireConnection: async () => connection,
        releaseConnection: async () => {},
        destroy: async () => {},
        beginTransaction: unsupported,
        commitTransaction: unsupported,
        rollbackTransaction: unsupported,
      }),
    },
  });
}
