import { iso } from "../../base/clock.js";

/** An event whose `data` is JSON already. */
export interface WireEvent {
  cursor?: number;
  type: string;
  endpointId: string;
  createdAt: number;
  data: string;
}

export function eventJson({ cursor, type, endpointId, createdAt, data }: WireEvent): string {
  const head = JSON.stringify({ cursor: cursor?.toString(), type, endpointId, createdAt: iso(createdAt) });
  return `${head.slice(0, -1)},"data":${data}}`;
}

export function eventFrame(event: WireEvent): string {
  const id = event.cursor === undefined ? "" : `id: ${event.cursor}\n`;
  return `event: ${event.type}\ndata: ${eventJson(event)}\n${id}\n`;
}
