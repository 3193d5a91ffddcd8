import { iso } from "../../base/clock.js";
import { CcdError } from "../../protocol/errors.js";
import type { Approval } from "../../protocol/local-api/oversight.js";
import type { BridgeContext } from "../context.js";
import type { ApprovalRow, SpoolTx } from "../spool/tables.js";
import { summaryOfTurn } from "../turns/store.js";
import { findApproval, settle, subjectOf, type Verdict } from "./approvals.js";

async function viewOf(sql: SpoolTx["sql"], row: ApprovalRow): Promise<Approval> {
  const { id, kind, state } = row;
  const times = { createdAt: iso(row.created_at), expiresAt: iso(row.deadline) };
  return { id, kind, state, ...(await summaryOfTurn(sql, row.message_id)), ...subjectOf(row), ...times };
}

export async function pendingApprovals({ spool: { read } }: BridgeContext): Promise<Approval[]> {
  const rows = await read.selectFrom("approvals").selectAll().where("state", "=", "pending").orderBy("seq").execute();
  return Promise.all(rows.map((row) => viewOf(read, row)));
}

/** The owner's own verdict, given on this device. */
export async function decide(context: BridgeContext, id: string, verdict: Verdict): Promise<Approval> {
  const next = "`ccd approvals` lists what still waits.";
  const { waited, approval } = await context.spool.write(async (tx) => {
    const before = await findApproval(tx.sql, id);
    if (!before) throw new CcdError("not_found", `There is no approval ${id}.`, { next });
    await settle(context, tx, before, verdict);
    const after = (await findApproval(tx.sql, id)) ?? before;
    return { waited: before.state === "pending", approval: await viewOf(tx.sql, after) };
  });
  if (waited && approval.state === verdict.state) return approval;
  throw new CcdError("turn_ended", `${id} no longer waits: it is ${approval.state}.`, { next });
}
