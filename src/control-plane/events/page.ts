import { LIMITS } from "../../protocol/limits.js";
import { markDispatched } from "../messages/dispatch.js";
import { selectEnvelopes, toEnvelope } from "../messages/envelopes.js";
import type { Plane, View } from "../plane.js";
import type { EventRow } from "../store/tables.js";
import type { WireEvent } from "./frame.js";

export interface Page {
  events: (WireEvent & { cursor: number })[];
  /** A limit cut it short, so more may follow. */
  full: boolean;
  /** Call it once the events are on their way. It does not wait for its write. */
  markSent(): void;
}

/** At least one row, however large. */
function fitting(rows: EventRow[], maxBytes: number): EventRow[] {
  let bytes = 0;
  return rows.filter((row, index) => {
    bytes += row.bytes;
    return index === 0 || bytes <= maxBytes;
  });
}

function dispatchedMessages(view: View, endpointId: string, after: number, through: number) {
  return selectEnvelopes(view)
    .innerJoin("events", "events.messageId", "messages.id")
    .where("events.endpointId", "=", endpointId)
    .where("events.cursor", ">", after)
    .where("events.cursor", "<=", through)
    .execute();
}

export async function readPage(plane: Plane, endpointId: string, after: number, maxBytes: number): Promise<Page> {
  const view = plane.view();
  const found = await view.sql
    .selectFrom("events")
    .selectAll()
    .where("endpointId", "=", endpointId)
    .where("cursor", ">", after)
    .orderBy("cursor")
    .limit(LIMITS.pageSize)
    .execute();
  const rows = fitting(found, maxBytes);
  const through = rows.at(-1)?.cursor ?? after;
  const messages = rows.some((row) => row.messageId) ? await dispatchedMessages(view, endpointId, after, through) : [];
  const dispatches = new Map(
    messages.map((row) => [row.cursor, { envelope: toEnvelope(row), deliveryId: row.deliveryId }]),
  );
  const anyQueued = messages.some((message) => message.status === "queued");
  return {
    events: rows.map((row) => ({ ...row, data: row.data ?? JSON.stringify(dispatches.get(row.cursor)) })),
    full: rows.length < found.length || found.length === LIMITS.pageSize,
    markSent() {
      if (anyQueued) plane.write((tx) => markDispatched(tx, endpointId, after, through)).catch(plane.report);
    },
  };
}
