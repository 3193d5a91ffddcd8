import type pg from "pg";
import type { Writer } from "../group-commit.js";
import { isRead, kyselyOver, returnsRows } from "../kysely-over.js";
import { execute, explain, isStatementError, type Line, POSTGRES } from "./line.js";
import type { Relay } from "./relay.js";

/** "ccdP". Every node takes this lock to write, so the rules see one write at a time, as they do on SQLite. */
const WRITE_LOCK = 0x63636450;

export function postgresWriter<Tables>(line: Line, relay: Relay): Writer<Tables> {
  let client: pg.Client;
  let marks = 0;
  /** Statements that were sent and not waited for. Each resolves to its failure, if it had one. */
  let unheard: Promise<unknown>[] = [];

  function dispatch(statement: Promise<unknown>): void {
    unheard.push(statement.then(() => undefined, explain));
  }

  async function run(statement: string): Promise<void> {
    dispatch(client.query(statement));
    const failure = (await Promise.all(unheard.splice(0))).find((error) => error !== undefined);
    if (failure) throw failure;
  }

  return {
    sql: kyselyOver(POSTGRES, async (compiled) => {
      if (!isRead(compiled)) marks++;
      const result = execute(client, compiled);
      if (compiled.query.kind === "RawNode" && !returnsRows(compiled)) {
        dispatch(result);
        return { rows: [] };
      }
      try {
        return await result;
      } catch (error) {
        marks++;
        // The first failure is the cause. Those after it only say that the transaction is over.
        throw (await Promise.all(unheard)).find((earlier) => earlier !== undefined) ?? error;
      }
    }),
    marks: () => marks,
    async begin() {
      client = await line.client();
      unheard = [];
      await run(`begin; select pg_advisory_xact_lock(${WRITE_LOCK})`);
    },
    run,
    async undo() {
      unheard = [];
      await run("rollback to job; release job");
    },
    async commit(notices) {
      if (notices.length > 0) dispatch(relay.send(notices, client));
      try {
        await run("commit");
        return true;
      } catch (error) {
        // After a lost connection nobody knows whether it was kept, so it must not run again.
        if (isStatementError(error)) return false;
        throw error;
      }
    },
    async rollBack() {
      unheard = [];
      await run("rollback");
    },
  };
}
