import { MINUTE } from "../../base/clock.js";
import type { Presence } from "../../protocol/endpoints.js";

const SILENCE_LIMIT = MINUTE;

/** Takes the columns of an endpoint that a join may not have found. */
export function isOnline(endpoint: { presence: Presence | null; lastSeenAt: number | null }, now: number): boolean {
  return endpoint.presence === "online" && now - (endpoint.lastSeenAt ?? 0) <= SILENCE_LIMIT;
}
