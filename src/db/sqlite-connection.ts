import type * as NodeSqlite from "node:sqlite";

export type SqliteConnection = NodeSqlite.DatabaseSync;

export function connectSqlite(file: string): SqliteConnection {
  const load = process.getBuiltinModule("node:module").createRequire(import.meta.url);
  // Before Node 24, its own SQLite is missing or lacks calls that we use. The package has the same API.
  const sqlite: typeof NodeSqlite = load(
    parseInt(process.versions.node, 10) >= 24 ? "node:sqlite" : "@photostructure/sqlite",
  );
  return new sqlite.DatabaseSync(file);
}
