import type { Expression, ExpressionBuilder, SqlBool } from "kysely";
import type { EventBody } from "../../protocol/events.js";
import type { Tx } from "../plane.js";
import type { EndpointRow, EventRow, Tables } from "../store/tables.js";
import { TOPIC } from "../topics.js";
import { eventFrame } from "./frame.js";

type Audience = (eb: ExpressionBuilder<Tables, "endpoints">) => Expression<SqlBool>;
type Told = Pick<EndpointRow, "id" | "lastCursor" | "presence" | "lastSeenAt">;
type Content = Pick<EventRow, "type" | "data" | "messageId" | "bytes">;

/** Stores an event for each endpoint of the audience, under that endpoint's next cursor. */
async function append(tx: Tx, audience: Audience, content: Content): Promise<Told[]> {
  const endpoints = await tx.sql
    .updateTable("endpoints")
    .set((eb) => ({ lastCursor: eb("lastCursor", "+", 1) }))
    .where(audience)
    .returning(["id", "lastCursor", "presence", "lastSeenAt"])
    .execute();
  for (const { id: endpointId, lastCursor: cursor } of endpoints) {
    await tx.sql
      .insertInto("events")
      .values({ endpointId, cursor, createdAt: tx.now, ...content })
      .execute();
    tx.notify(TOPIC.storedEvent(endpointId), String(cursor));
  }
  return endpoints;
}

async function tell(tx: Tx, audience: Audience, event: EventBody): Promise<void> {
  const data = JSON.stringify(event.data);
  await append(tx, audience, { type: event.type, data, messageId: null, bytes: data.length });
}

export function tellEndpoint(tx: Tx, endpointId: string, event: EventBody): Promise<void> {
  return tell(tx, (eb) => eb("id", "=", endpointId), event);
}

export function tellPeople(tx: Tx, principalIds: string[], event: EventBody): Promise<void> {
  for (const id of principalIds) tx.notify(TOPIC.news(id));
  return tell(tx, (eb) => eb("principalId", "in", principalIds).and("retired", "=", 0), event);
}

/** Tells those of the endpoints that announced `turn-events`. */
export function tellTurnWatchers(tx: Tx, endpointIds: (string | null)[], event: EventBody): Promise<void> {
  const ids = endpointIds.filter((id) => id !== null);
  return tell(tx, (eb) => eb("id", "in", ids).and("wantsTurnEvents", "=", 1), event);
}

export async function appendDispatch(tx: Tx, endpointId: string, messageId: string, bytes: number): Promise<Told> {
  const content = { type: "message.dispatch", data: null, messageId, bytes };
  const [endpoint] = await append(tx, (eb) => eb("id", "=", endpointId), content);
  if (!endpoint) throw new Error(`A grant names the missing endpoint ${endpointId}.`);
  return endpoint;
}

/** The topic and message that carry a passing event to an endpoint's streams. */
export function passing(endpointId: string, createdAt: number, { type, data }: EventBody): [string, string] {
  return [TOPIC.passingEvent(endpointId), eventFrame({ type, endpointId, createdAt, data: JSON.stringify(data) })];
}
