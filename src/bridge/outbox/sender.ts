import { isRefusal } from "../../protocol/errors.js";
import { type BridgeContext, retrying } from "../context.js";
import { Lanes } from "../lanes.js";
import type { Route } from "../link/connection.js";
import { TOPIC } from "../spool/topics.js";
import { sendReply } from "./reply.js";
import { type Operation, operationSchema } from "./store.js";

const BATCH = 64;

async function perform(context: BridgeContext, route: Route, grantId: string, operation: Operation): Promise<void> {
  const { transport } = context;
  switch (operation.type) {
    case "ack":
      return transport.acknowledge(operation.messageId, operation.ack);
    case "reply":
      return sendReply(context, route, operation.messageId);
    case "cancel":
      if (route.extended) await transport.cancelMessage?.(operation.messageId);
      return;
    case "withdraw":
      // A request that was accepted in the meantime is the owner's consent, and stays.
      if ((await transport.getGrant(grantId)).status === "pending") await transport.revokeGrant(grantId);
      return;
  }
}

async function sendBatch(context: BridgeContext, grantId: string): Promise<boolean> {
  const { spool, connection, signal, log } = context;
  const route = await connection.whenOnline(signal);
  const rows = await spool.read
    .selectFrom("outbox")
    .selectAll()
    .where("grant_id", "=", grantId)
    .orderBy("seq")
    .limit(BATCH)
    .execute();
  let sentUpTo: number | undefined;
  try {
    for (const row of rows) {
      const operation = operationSchema.parse(JSON.parse(row.operation));
      await perform(context, route, grantId, operation).catch((error: unknown) => {
        if (!isRefusal(error)) throw error;
        log.warn(`The server refused a queued ${operation.type} on ${grantId}: ${error.code}.`);
      });
      sentUpTo = row.seq;
    }
  } finally {
    const last = sentUpTo;
    if (last !== undefined) {
      await spool.write((tx) =>
        tx.sql.deleteFrom("outbox").where("grant_id", "=", grantId).where("seq", "<=", last).execute(),
      );
    }
  }
  return rows.length > 0;
}

/** Sends what the outbox holds, for as long as it takes. Only the server's own refusal drops a row. */
export async function startOutbox(context: BridgeContext): Promise<Lanes> {
  const { spool } = context;
  const lanes = new Lanes((grantId) => sendBatch(context, grantId), retrying(context, "Sending to the server"));
  spool.notifier.subscribe(TOPIC.outbox, lanes.wake);
  for (const row of await spool.read.selectFrom("outbox").select("grant_id").distinct().execute()) {
    lanes.wake(row.grant_id);
  }
  return lanes;
}
