import { Waker } from "../../base/waker.js";
import { findRow } from "../../db/prepared.js";
import type { BridgeContext } from "../context.js";
import { enqueueAck } from "../outbox/store.js";
import type { SpoolTx } from "../spool/tables.js";
import { TOPIC } from "../spool/topics.js";

export async function isPaused(sql: SpoolTx["sql"]): Promise<boolean> {
  return (await findRow(sql, "flags", { name: "paused" })) !== undefined;
}

export function setPaused({ spool }: BridgeContext, paused: boolean): Promise<void> {
  return spool.write(async (tx) => {
    if (paused === (await isPaused(tx.sql))) return;
    if (paused) await tx.sql.insertInto("flags").values({ name: "paused" }).execute();
    else await tx.sql.deleteFrom("flags").where("name", "=", "paused").execute();
    const resultCode = paused ? "paused" : "queued_busy";
    const queued = tx.sql.selectFrom("turns").select(["grant_id", "message_id"]).where("state", "=", "queued");
    for (const turn of await queued.execute()) {
      await enqueueAck(tx, turn.grant_id, turn.message_id, "runtime_pending", { resultCode });
    }
    tx.notify(TOPIC.pause);
  });
}

/** Resolves when inbound work may go on, or on abort. */
export async function untilResumed({ spool, clock }: BridgeContext, signal: AbortSignal): Promise<void> {
  const waker = new Waker(clock);
  const unsubscribe = spool.notifier.subscribe(TOPIC.pause, waker.wake);
  try {
    while (!signal.aborted && (await isPaused(spool.read))) await waker.wait(signal);
  } finally {
    unsubscribe();
  }
}
