import { type FileChange, projectTools } from "../../access/index.js";
import { Waker } from "../../base/waker.js";
import type { TurnTool } from "../../runtimes/adapter.js";
import type { BridgeContext } from "../context.js";
import { findApproval, raise } from "../owner/approvals.js";
import { isPaused, untilResumed } from "../owner/pause.js";
import type { ProjectRow, SpoolTx, TurnRow } from "../spool/tables.js";
import { TOPIC } from "../spool/topics.js";
import type { Lease } from "../turns/lease.js";
import { askerOf, findTurn } from "../turns/store.js";
import { findProject } from "./store.js";

interface ToolTurn {
  row: TurnRow;
  project: ProjectRow;
  lease: Lease;
  /** Aborts when the turn is over, however it ends. */
  signal: AbortSignal;
}

async function isRunning(sql: SpoolTx["sql"], { message_id }: TurnRow): Promise<boolean> {
  return (await findTurn(sql, message_id))?.state === "running";
}

async function askOwner(
  context: BridgeContext,
  { row, signal }: ToolTurn,
  path: string,
  diff: string,
): Promise<boolean> {
  const { spool, clock } = context;
  const id = await spool.write(async (tx) =>
    (await isRunning(tx.sql, row)) ? raise(context, tx, row, { kind: "write", path, content: diff }) : undefined,
  );
  if (id === undefined) return false;
  const waker = new Waker(clock);
  const unsubscribe = spool.notifier.subscribe(TOPIC.approvalSettled(id), waker.wake);
  try {
    for (; !signal.aborted; await waker.wait(signal)) {
      const state = (await findApproval(spool.read, id))?.state;
      if (state !== "pending") return state === "approved";
    }
    return false;
  } finally {
    unsubscribe();
  }
}

function storeChange(context: BridgeContext, row: TurnRow, folder: string, change: FileChange): Promise<unknown> {
  const base64 = (bytes: Uint8Array): string => Buffer.from(bytes).toString("base64");
  const { path, before, after } = change;
  const values = { message_id: row.message_id, folder, path, before: before && base64(before), after: base64(after) };
  return context.spool.write((tx) =>
    tx.sql
      .insertInto("changes")
      .values({ ...values, created_at: context.clock.now() })
      .execute(),
  );
}

/** The broker's tools, bound to one turn. Each call reads the project grant from the spool again. */
export function turnTools(context: BridgeContext, turn: ToolTurn): TurnTool[] {
  const { spool, clock, log } = context;
  const { row, project, lease, signal } = turn;
  const { folder } = project;
  if (folder === null) return [];
  return projectTools({
    preset: project.preset,
    protectedPaths: context.privacy.protectedPaths,
    signal,
    async authorize() {
      if (await isPaused(spool.read)) await lease.whileWaiting(() => untilResumed(context, signal));
      const current = await findProject(spool.read, project.id);
      if (current?.ended_at !== null || !(await isRunning(spool.read, row))) return undefined;
      return { folder, preset: current.preset, askBeforeWrite: current.ask_before_write === 1 };
    },
    approveWrite: ({ path, diff }) => lease.whileWaiting(() => askOwner(context, turn, path, diff)),
    recordChange: (change) => storeChange(context, row, folder, change),
    async record(entry) {
      const values = { message_id: row.message_id, entry: JSON.stringify(entry), created_at: clock.now() };
      await spool.write((tx) => tx.sql.insertInto("tool_calls").values(values).execute());
      if (entry.redactions > 0)
        log.info(`A secret was kept out of a file shown to ${askerOf(row)}. See \`ccd audit --local\`.`);
    },
  });
}
