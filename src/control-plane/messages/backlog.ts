import { SECOND } from "../../base/clock.js";
import { prepared } from "../../db/prepared.js";
import { CcdError } from "../../protocol/errors.js";
import type { Caller, View } from "../plane.js";
import type { Tables } from "../store/tables.js";

const openSpan = prepared<Tables, { endpointId: string }>()((sql, slot) => {
  const open = sql.selectFrom("messages").where("endpointId", "=", slot("endpointId")).where("open", "=", 1);
  const end = (order: "asc" | "desc") =>
    open
      .select("cursor")
      .orderBy("cursor", order)
      .limit((eb) => eb.lit(1));
  return sql.selectNoFrom([end("asc").as("first"), end("desc").as("last")]);
});

const openMessages = prepared<Tables, { endpointId: string; deviceId: string }>()((sql, slot) =>
  sql
    .selectFrom("messages")
    .select(({ fn }) => fn.countAll<number>().as("count"))
    .where("endpointId", "=", slot("endpointId"))
    .where("open", "=", 1)
    .where("senderDeviceId", "=", slot("deviceId")),
);

/** Counted for each receiver, so that one who is away keeps nobody from asking the others. */
export async function requireRoom({ sql, settings }: View, { deviceId }: Caller, endpointId: string): Promise<void> {
  const limit = settings.deviceLimits.backlog;
  if (limit === Infinity) return;
  // Counting takes as long as the backlog is, so it waits until the cursors lie far enough apart to hold a full one.
  const [span] = await openSpan(sql, { endpointId });
  if ((span?.last ?? 0) - (span?.first ?? 0) + 1 < limit) return;
  const [open] = await openMessages(sql, { endpointId, deviceId });
  if ((open?.count ?? 0) < limit) return;
  throw new CcdError("rate_limited", `A device may have at most ${limit} unfinished messages with one bridge.`, {
    next: "Wait for some of them to end, or cancel them.",
    retryAfterMs: 30 * SECOND,
  });
}
