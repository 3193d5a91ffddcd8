import { redact } from "../../access/index.js";
import type { TurnResult } from "../../runtimes/adapter.js";
import type { BridgeContext } from "../context.js";
import { raise } from "../owner/approvals.js";
import type { SpoolTx, TurnRow } from "../spool/tables.js";
import { answered } from "./ending.js";
import { questionForOwner } from "./reply-stream.js";
import { askerOf, endTurn, moveTurn } from "./store.js";

const WITHOUT_LIVE_CONTEXT = "\n\n[Answered without the owner's live conversation: none was open.]";

/** Redacts an answer, and returns the write that sends it on its way: to the asker, or first to the owner. */
export async function prepareAnswer(
  context: BridgeContext,
  { row, reviewReplies }: { row: TurnRow; reviewReplies: boolean },
  result: Extract<TurnResult, { outcome: "completed" }>,
): Promise<(tx: SpoolTx) => Promise<void>> {
  const { text, count } = await redact(result.text);
  const question = questionForOwner(text);
  const answer = result.liveContext === "unavailable" ? text + WITHOUT_LIVE_CONTEXT : text;
  return async (tx) => {
    if (count > 0) {
      await tx.sql.updateTable("turns").set({ redactions: count }).where("seq", "=", row.seq).execute();
      tx.afterCommit(() =>
        context.tellOwner(`A secret was taken out of a reply to ${askerOf(row)}`, "See `ccd audit --local`."),
      );
    }
    if (question === undefined && !reviewReplies) return endTurn(tx, row.message_id, answered(context, answer));
    if (!(await moveTurn(tx, row, "running", { state: "held" }))) return;
    // An owner who reviews replies lets none of the model's words leave unseen, not even for the console.
    if (question === undefined) await raise(context, tx, row, { kind: "reply", content: answer });
    else await raise(context, tx, row, { kind: "decision", content: question, public: !reviewReplies });
  };
}
