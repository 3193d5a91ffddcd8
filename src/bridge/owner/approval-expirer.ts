import { supervise } from "../../base/backoff.js";
import { MINUTE } from "../../base/clock.js";
import { Waker } from "../../base/waker.js";
import { type BridgeContext, retrying } from "../context.js";
import { TOPIC } from "../spool/topics.js";
import { findApproval, settle } from "./approvals.js";

/** Denies what the owner left unanswered, on time. */
export function startApprovalExpirer(context: BridgeContext): void {
  const { spool, clock, signal } = context;
  const waker = new Waker(clock);
  spool.notifier.subscribe(TOPIC.approvals, waker.wake);
  async function step(): Promise<void> {
    const pending = spool.read.selectFrom("approvals").where("state", "=", "pending");
    const next = await pending.select(["id", "deadline"]).orderBy("deadline").limit(1).executeTakeFirst();
    const left = next && next.deadline - clock.now();
    if (!next || left === undefined || left > 0) {
      // Timers stand still while a laptop sleeps, so a long wait looks at the wall clock now and then.
      await waker.wait(signal, left && Math.min(left, MINUTE));
      return;
    }
    await spool.write(async (tx) => {
      const approval = await findApproval(tx.sql, next.id);
      if (approval) await settle(context, tx, approval, { state: "expired" });
    });
  }
  void supervise(step, retrying(context, "Expiring an approval"));
}
