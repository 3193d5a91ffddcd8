import { type Kysely, sql } from "kysely";
import type { Ddl } from "../../db/migrate.js";

export const KEY = "text not null primary key";
export const TEXT = "text not null";
export const NUMBER = "bigint not null";
export const FLAG = "integer not null";
export const OPTIONAL_TEXT = "text";
export const OPTIONAL_NUMBER = "bigint";

interface TableDefinition {
  /** The name of a key that grows with each row. */
  serial?: string;
  columns: Record<string, string>;
  unique?: string[][];
  indexes?: string[][];
}

export async function createTables<Tables>(
  db: Kysely<Tables>,
  ddl: Ddl,
  tables: Record<string, TableDefinition>,
): Promise<void> {
  for (const [name, { serial, columns, unique = [], indexes = [] }] of Object.entries(tables)) {
    let table = db.schema.createTable(name);
    if (serial) table = table.addColumn(serial, ...ddl.serialKey);
    for (const [column, type] of Object.entries(columns)) table = table.addColumn(column, sql.raw(type));
    await table.execute();
    for (const keys of unique) await createIndex(db, name, keys, { unique: true });
    for (const keys of indexes) await createIndex(db, name, keys);
  }
}

async function createIndex<Tables>(
  db: Kysely<Tables>,
  table: string,
  keys: string[],
  { unique = false } = {},
): Promise<void> {
  const index = db.schema
    .createIndex([table, ...keys].join("_"))
    .on(table)
    .columns(keys);
  await (unique ? index.unique() : index).execute();
}
