import {
  type Compilable,
  type CompiledQuery,
  type Insertable,
  type Kysely,
  type RawBuilder,
  type Selectable,
  sql,
  type Updateable,
} from "kysely";
import { executeDirectly } from "./kysely-over.js";

// Building a query costs more than running it, so those on the path of a message are compiled once.

class Slot<Name> {
  readonly name: Name;

  constructor(name: Name) {
    this.name = name;
  }
}

/** Stands in a query for the parameter of that name. */
type SlotOf<Parameters> = <Name extends keyof Parameters>(name: Name) => RawBuilder<Parameters[Name]>;

/**
 * A query whose shape never changes. It is called with its named parameters. Write its limit as a literal: SQLite
 * plans a statement anew each time that its limit is bound.
 */
export function prepared<Tables, Parameters>() {
  return <Row>(build: (db: Kysely<Tables>, slot: SlotOf<Parameters>) => Compilable<Row>) => {
    const compiled = new WeakMap<Kysely<Tables>, CompiledQuery<Row>>();
    const isSlot = (value: unknown): value is Slot<keyof Parameters> => value instanceof Slot;
    return async (db: Kysely<Tables>, given: Parameters): Promise<Row[]> => {
      let query = compiled.get(db);
      if (!query) {
        query = build(db, (name) => sql`${new Slot(name)}`).compile();
        compiled.set(db, query);
      }
      const parameters = query.parameters.map((value) => (isSlot(value) ? given[value.name] : value));
      return (await executeDirectly<Tables, Row>(db, { ...query, parameters })).rows;
    };
  };
}

const shapes = new WeakMap<object, Map<string, CompiledQuery>>();

async function runShape<Tables, Row>(
  db: Kysely<Tables>,
  shape: string,
  parameters: unknown[],
  build: () => CompiledQuery,
): Promise<Row[]> {
  const known = shapes.get(db) ?? new Map<string, CompiledQuery>();
  let query = known.get(shape);
  if (!query) {
    query = build();
    shapes.set(db, known.set(shape, query));
  }
  return (await executeDirectly<Tables, Row>(db, { ...query, parameters })).rows;
}

function equalities(columns: string[], separator: string): RawBuilder<unknown> {
  return sql.join(
    columns.map((column) => sql`${sql.id(column)} = ${column}`),
    sql.raw(separator),
  );
}

/** As in Kysely, a column whose value is undefined is left out. */
function given(row: object): { columns: string[]; values: unknown[] } {
  const all = Object.values(row);
  const columns = Object.keys(row).filter((_, index) => all[index] !== undefined);
  const values = all.filter((value) => value !== undefined);
  return { columns, values };
}

type Name<Tables> = keyof Tables & string;
type Key<Table> = { [Column in keyof Selectable<Table>]?: NonNullable<Selectable<Table>[Column]> };

/** The row whose columns equal those of `key`, which must name one row at most. */
export async function findRow<Tables, Table extends Name<Tables>>(
  db: Kysely<Tables>,
  table: Table,
  key: Key<Tables[Table]>,
): Promise<Selectable<Tables[Table]> | undefined> {
  const columns = Object.keys(key);
  const rows = await runShape<Tables, Selectable<Tables[Table]>>(db, `${table}?${columns}`, Object.values(key), () =>
    sql`select * from ${sql.id(table)} where ${equalities(columns, " and ")}`.compile(db),
  );
  return rows[0];
}

// These two have no result, so a driver across a network need not wait for them. A failure still fails the write.

export async function insertRow<Tables, Table extends Name<Tables>>(
  db: Kysely<Tables>,
  table: Table,
  row: Insertable<Tables[Table]>,
): Promise<void> {
  const { columns, values } = given(row);
  await runShape(db, `${table}+${columns}`, values, () => {
    const names = sql.join(columns.map((column) => sql.id(column)));
    return sql`insert into ${sql.id(table)} (${names}) values (${sql.join(columns)})`.compile(db);
  });
}

export async function updateRows<Tables, Table extends Name<Tables>>(
  db: Kysely<Tables>,
  table: Table,
  key: Key<Tables[Table]>,
  changes: Updateable<Tables[Table]>,
): Promise<void> {
  const { columns, values } = given(changes);
  const where = Object.keys(key);
  await runShape(db, `${table}=${columns}?${where}`, [...values, ...Object.values(key)], () =>
    sql`update ${sql.id(table)} set ${equalities(columns, ", ")} where ${equalities(where, " and ")}`.compile(db),
  );
}
