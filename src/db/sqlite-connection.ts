import type * as NodeSqlite from "node:sqlite";

export type SqliteConnection = NodeSqlite.DatabaseSync;

export function connectSqlite(file: string): SqliteConnection {
  const load = process.getBuiltinModule("node:module").createRequire(import.meta.url);
  // Node 20 has no SQLite of its own. The package has the same API.
  const sqlite: typeof NodeSqlite = process.getBuiltinModule("node:sqlite") ?? load("@photostructure/sqlite");
  return new sqlite.DatabaseSync(file);
}
