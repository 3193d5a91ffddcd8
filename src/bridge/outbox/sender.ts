import type { BatchItem } from "../../protocol/batch.js";
import { isRefusal } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import { payloadBytes } from "../../protocol/payloads.js";
import { type BridgeContext, retrying } from "../context.js";
import { Lanes } from "../lanes.js";
import type { Route } from "../link/connection.js";
import { TOPIC } from "../spool/topics.js";
import { loadReply, sendReply } from "./reply.js";
import { type Operation, operationSchema } from "./store.js";

async function perform(context: BridgeContext, route: Route, grantId: string, operation: Operation): Promise<void> {
  const { transport } = context;
  switch (operation.type) {
    case "ack":
      return transport.acknowledge(operation.messageId, operation.ack);
    case "reply":
      return sendReply(context, route, operation.messageId);
    case "turn":
      if (route.extended) await transport.reportTurn?.(operation.messageId, operation.report);
      return;
    case "cancel":
      if (route.extended) await transport.cancelMessage?.(operation.messageId);
      return;
    case "withdraw":
      // A request that was accepted in the meantime is the owner's consent, and stays.
      if ((await transport.getGrant(grantId)).status === "pending") await transport.revokeGrant(grantId);
      return;
  }
}

/** Sends the leading acknowledgements and replies in one round trip. Resolves to how many, which may be none. */
async function sendTogether(context: BridgeContext, route: Route, operations: Operation[]): Promise<number> {
  const { transport } = context;
  if (!route.extended || !transport.sendBatch) return 0;
  const items: BatchItem[] = [];
  let bytes = 0;
  for (const operation of operations) {
    const reply = operation.type === "reply" && (await loadReply(context, route, operation.messageId));
    if (reply) bytes += payloadBytes(reply.message.payload);
    const item: Operation | BatchItem = reply ? { type: "send", message: reply.message } : operation;
    if (bytes > LIMITS.payloadBytes || (item.type !== "ack" && item.type !== "send")) break;
    items.push(item);
  }
  if (items.length < 2) return 0;
  try {
    await transport.sendBatch(items);
    return items.length;
  } catch (error) {
    // Sent one by one, each gets its own verdict.
    if (isRefusal(error)) return 0;
    throw error;
  }
}

async function sendNext(context: BridgeContext, grantId: string): Promise<boolean> {
  const { spool, connection, signal, log } = context;
  const route = await connection.whenOnline(signal);
  const queue = spool.read.selectFrom("outbox").selectAll().where("grant_id", "=", grantId);
  const rows = await queue.orderBy("seq").limit(LIMITS.batchItems).execute();
  const operations = rows.map((row) => operationSchema.parse(JSON.parse(row.operation)));
  let sent = await sendTogether(context, route, operations);
  try {
    for (const operation of sent > 0 ? [] : operations) {
      await perform(context, route, grantId, operation).catch((error: unknown) => {
        if (!isRefusal(error)) throw error;
        log.warn(`The server refused a queued ${operation.type} on ${grantId}: ${error.code}.`);
      });
      sent++;
    }
  } finally {
    const last = rows[sent - 1];
    if (last) {
      await spool.write((tx) =>
        tx.sql.deleteFrom("outbox").where("grant_id", "=", grantId).where("seq", "<=", last.seq).execute(),
      );
    }
  }
  return rows.length > 0;
}

/** Sends what the outbox holds, for as long as it takes. Only the server's own refusal drops a row. */
export async function startOutbox(context: BridgeContext): Promise<Lanes> {
  const { spool } = context;
  const lanes = new Lanes((grantId) => sendNext(context, grantId), retrying(context, "Sending to the server"));
  spool.notifier.subscribe(TOPIC.outbox, lanes.wake);
  for (const row of await spool.read.selectFrom("outbox").select("grant_id").distinct().execute()) {
    lanes.wake(row.grant_id);
  }
  return lanes;
}
