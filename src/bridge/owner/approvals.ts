import * as z from "zod";
import { HOUR, iso, MINUTE } from "../../base/clock.js";
import { newId } from "../../base/ids.js";
import { inertLine } from "../../base/terminal-text.js";
import type { ApprovalKind, RelayedVerdict } from "../../protocol/approvals.js";
import { LIMITS } from "../../protocol/limits.js";
import type { BridgeContext } from "../context.js";
import { enqueue } from "../outbox/store.js";
import type { ApprovalRow, SpoolTx, TurnRow } from "../spool/tables.js";
import { TOPIC } from "../spool/topics.js";
import { answered, failed } from "../turns/ending.js";
import { askerOf, endTurn, findTurn, type TurnEnding } from "../turns/store.js";

const subjectSchema = z.object({ content: z.string(), path: z.string().optional() });
type Subject = z.infer<typeof subjectSchema>;

export function subjectOf(approval: ApprovalRow): Subject {
  return subjectSchema.parse(JSON.parse(approval.subject));
}

/** A waiting write keeps a runtime process and its peer's queue waiting too. */
const PATIENCE: Record<ApprovalKind, number> = { write: 30 * MINUTE, reply: 12 * HOUR, decision: 12 * HOUR };

const HEADLINE: Record<ApprovalKind, string> = {
  write: "wants to write a file",
  reply: "has a reply waiting for your review",
  decision: "needs your decision",
};

export interface Raised extends Subject {
  kind: ApprovalKind;
  /** The content may be shown in the web console. */
  public?: boolean;
}

/** Puts something before the owner, and tells the asker that the turn waits. Returns its id. */
export async function raise(context: BridgeContext, tx: SpoolTx, turn: TurnRow, raised: Raised): Promise<string> {
  const { kind, content, path } = raised;
  const id = newId("apr");
  const now = context.clock.now();
  const deadline = now + (context.limits.approvalTimeoutMs ?? PATIENCE[kind]);
  const subject = JSON.stringify({ content, path });
  await tx.sql
    .insertInto("approvals")
    .values({ id, message_id: turn.message_id, kind, subject, state: "pending", created_at: now, deadline })
    .execute();
  const excerpt = content.replaceAll("\0", "").slice(0, LIMITS.noteLength).toWellFormed();
  const approval = { id, kind, question: (raised.public && excerpt) || undefined, expiresAt: iso(deadline) };
  await enqueue(tx, turn.grant_id, {
    type: "turn",
    messageId: turn.message_id,
    report: { state: "needs_owner", approval },
  });
  tx.notify(TOPIC.approvals);
  tx.afterCommit(() =>
    context.tellOwner(inertLine(`An ask from ${askerOf(turn)} ${HEADLINE[kind]}`), "See `ccd approvals`."),
  );
  return id;
}

export interface Verdict {
  state: "approved" | "rejected" | "expired";
  /** The owner's own words, for the asker. */
  words?: string;
}

function endingOf(context: BridgeContext, approval: ApprovalRow, { state, words }: Verdict): TurnEnding {
  if (state === "expired") return failed(context, "approval_timeout");
  if (state === "rejected") return failed(context, "owner_rejected", words && `The owner said no: ${words}`);
  if (approval.kind === "reply" && words === undefined) return answered(context, subjectOf(approval).content);
  return answered(context, words ?? "Approved.", { answeredBy: "owner" });
}

export function findApproval(sql: SpoolTx["sql"], id: string): Promise<ApprovalRow | undefined> {
  return sql.selectFrom("approvals").selectAll().where("id", "=", id).executeTakeFirst();
}

/** The first verdict stands, and one that comes after the deadline is a timeout. */
export async function settle(
  context: BridgeContext,
  tx: SpoolTx,
  approval: ApprovalRow,
  given: Verdict,
): Promise<void> {
  const turn = await findTurn(tx.sql, approval.message_id);
  if (approval.state !== "pending" || !turn) return;
  const verdict: Verdict = context.clock.now() >= approval.deadline ? { state: "expired" } : given;
  await tx.sql.updateTable("approvals").set({ state: verdict.state }).where("id", "=", approval.id).execute();
  tx.notify(TOPIC.approvalSettled(approval.id));
  if (approval.kind !== "write") return endTurn(tx, turn.message_id, endingOf(context, approval, verdict));
  await enqueue(tx, turn.grant_id, { type: "turn", messageId: turn.message_id, report: { state: "running" } });
}

/** The control plane can say no to anything, and answer a decision. It can release neither a write nor a reply. */
export async function settleRelayed(
  context: BridgeContext,
  tx: SpoolTx,
  id: string,
  relayed: RelayedVerdict,
): Promise<void> {
  const approval = await findApproval(tx.sql, id);
  if (!approval) return;
  if (relayed.verdict === "reject") await settle(context, tx, approval, { state: "rejected" });
  else if (approval.kind === "decision")
    await settle(context, tx, approval, { state: "approved", words: relayed.answer });
}
