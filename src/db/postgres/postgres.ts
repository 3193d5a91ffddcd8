import { sql } from "kysely";
import type { Log } from "../../base/log.js";
import { CcdError, hasCode } from "../../protocol/errors.js";
import type { Database } from "../database.js";
import { GroupCommit } from "../group-commit.js";
import { kyselyOver } from "../kysely-over.js";
import { type Ddl, type Format, migrate } from "../migrate.js";
import { GAP, inProcessNotifier } from "../notifier.js";
import { causeOf, execute, Line, POSTGRES } from "./line.js";
import { Relay } from "./relay.js";
import { postgresWriter } from "./writer.js";

const ddl: Ddl = { serialKey: ["bigserial", (column) => column.primaryKey()] };

/** Opens the schema `ccd` of a database that other nodes may be using, and brings it to the current format. */
export async function openPostgres<Tables>(url: string, format: Format, log: Log): Promise<Database<Tables>> {
  const notifier = inProcessNotifier();
  const relay = new Relay(url, notifier, log);
  const reading = new Line(url);
  // A commit whose answer was lost has woken nobody on this node.
  const writing = new Line(url, { onLoss: () => notifier.publish(GAP) });
  const commits = new GroupCommit<Tables>(postgresWriter(writing, relay), notifier);
  const database: Database<Tables> = {
    shared: true,
    read: kyselyOver(POSTGRES, async (query) => execute(await reading.client(), query)),
    notifier,
    write: (work, options) => commits.write(work, options),
    flush: () => commits.flush(),
    async announce(topic, message) {
      notifier.publish(topic, message);
      await relay.send([[topic, message]]);
    },
    check: () => relay.check(),
    async close() {
      await commits.idle();
      await Promise.all([relay.close(), reading.close(), writing.close()]);
    },
  };
  try {
    await relay.start();
    // Any other encoding would refuse some people's messages, long after the start.
    const [server] = (await sql<{ name: string }>`select getdatabaseencoding() as name`.execute(database.read)).rows;
    if (server?.name !== "UTF8") throw new Error(`the database's encoding is ${server?.name}, and not UTF8`);
    await database.write(async (tx) => {
      // Asked first, because "if not exists" needs a privilege that the schema's owner may lack.
      const { rows } = await sql`select 1 from pg_namespace where nspname = 'ccd'`.execute(tx.sql);
      if (rows.length === 0) await sql`create schema ccd`.execute(tx.sql);
    });
    await migrate(database, { ...format, ddl });
    return database;
  } catch (error) {
    await database.close();
    if (hasCode(error, "newer_format")) throw error;
    throw new CcdError("server_unreachable", `PostgreSQL cannot be used: ${causeOf(error)}.`, {
      next: "Check the URL and password. The database must exist, and its user must be able to create the schema ccd.",
    });
  }
}
