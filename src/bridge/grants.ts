import { findRow } from "../db/prepared.js";
import { hasCode } from "../protocol/errors.js";
import { GRANT_TRANSITIONS, type GrantStatus, grantStateCode } from "../protocol/states.js";
import { endOpenAsks } from "./asks/store.js";
import type { BridgeContext } from "./context.js";
import { activeProjects, endProjects } from "./projects/store.js";
import type { SpoolTx } from "./spool/tables.js";
import { endOpenTurns } from "./turns/store.js";

interface GrantNews {
  id: string;
  status: GrantStatus;
  deadline?: string;
  requester?: string;
}

/** Records news of a grant unless later news is already here, and returns the status that stands. */
export async function noteGrant(tx: SpoolTx, news: GrantNews): Promise<GrantStatus> {
  const known = await findRow(tx.sql, "grants", { id: news.id });
  const repeated = known?.status === news.status;
  if (known && !repeated && !GRANT_TRANSITIONS[known.status].includes(news.status)) return known.status;
  const deadline = Date.parse(news.deadline ?? "") || null;
  const row = { status: news.status, deadline, requester: news.requester ?? known?.requester ?? null };
  if (repeated && deadline === known.deadline && row.requester === known.requester) return news.status;
  await tx.sql
    .insertInto("grants")
    .values({ id: news.id, ...row })
    .onConflict((conflict) => conflict.column("id").doUpdateSet(row))
    .execute();
  return news.status;
}

/** Ends everything that depends on a grant: asks that wait on it, queued turns, and the one that is running. */
export async function endGrant(context: BridgeContext, tx: SpoolTx, id: string, status: GrantStatus): Promise<void> {
  await noteGrant(tx, { id, status });
  const ending = { grantId: id, reason: grantStateCode(status), now: context.clock.now() };
  await endOpenAsks(tx, ending);
  await endOpenTurns(tx, ending);
  const forOneAsk = (await activeProjects(tx.sql)).filter(({ scope, grant_id }) => scope === "once" && grant_id === id);
  await endProjects(context, tx, forOneAsk, "consent_ended");
}

/**
 * Some servers notice an expiry only when the grant is read, so a grant past its deadline is read. The event that
 * follows is what ends it here, because a reply may still be ahead of that event in the stream.
 */
export async function checkOverdueGrants(context: BridgeContext): Promise<void> {
  const { spool, transport, clock } = context;
  const overdue = await spool.read.selectFrom("grants").select("id").where("deadline", "<", clock.now()).execute();
  for (const { id } of overdue) {
    try {
      const { status } = await transport.getGrant(id);
      if (status === "pending" || status === "active") continue;
      await spool.write((tx) => tx.sql.updateTable("grants").set({ deadline: null }).where("id", "=", id).execute());
    } catch (error) {
      if (!hasCode(error, "not_found")) throw error;
      await spool.write((tx) => endGrant(context, tx, id, "expired"));
    }
  }
}
