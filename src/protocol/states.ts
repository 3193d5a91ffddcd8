export const GRANT_STATUSES = ["pending", "active", "declined", "revoked", "expired"] as const;
export type GrantStatus = (typeof GRANT_STATUSES)[number];

/** For each status, the statuses that may follow it. Revoking a pending request withdraws it. */
export const GRANT_TRANSITIONS: Readonly<Record<GrantStatus, readonly GrantStatus[]>> = {
  pending: ["active", "declined", "revoked", "expired"],
  active: ["revoked", "expired"],
  declined: [],
  revoked: [],
  expired: [],
};

export const DELIVERY_STATUSES = [
  "queued",
  "inbox_persisted",
  "dispatched",
  "device_acked",
  "runtime_pending",
  "runtime_acked",
  "failed",
  "revoked",
  "expired",
] as const;
export type DeliveryStatus = (typeof DELIVERY_STATUSES)[number];

const UNDELIVERED = ["failed", "revoked", "expired"] as const;

/** For each status, the statuses that may follow it. A status with none is final. */
export const DELIVERY_TRANSITIONS: Readonly<Record<DeliveryStatus, readonly DeliveryStatus[]>> = {
  queued: ["dispatched", "device_acked", ...UNDELIVERED],
  dispatched: ["device_acked", ...UNDELIVERED],
  device_acked: ["runtime_pending", "runtime_acked", ...UNDELIVERED],
  runtime_pending: ["runtime_pending", "runtime_acked", ...UNDELIVERED],
  inbox_persisted: [],
  runtime_acked: [],
  failed: [],
  revoked: [],
  expired: [],
};

export const ACK_PHASES = ["device_ack", "runtime_pending", "runtime_ack", "runtime_failed"] as const;
export type AckPhase = (typeof ACK_PHASES)[number];

/** The delivery status that each acknowledgement asks for. */
export const STATUS_OF_PHASE: Readonly<Record<AckPhase, DeliveryStatus>> = {
  device_ack: "device_acked",
  runtime_pending: "runtime_pending",
  runtime_ack: "runtime_acked",
  runtime_failed: "failed",
};

export const TURN_STATES = ["waiting", "running", "needs_owner", "completed", "failed", "cancelled"] as const;
export type TurnState = (typeof TURN_STATES)[number];

export function isDeliveryFinal(status: DeliveryStatus): boolean {
  return DELIVERY_TRANSITIONS[status].length === 0;
}

export function isTurnOver(state: TurnState): boolean {
  return state === "completed" || state === "failed" || state === "cancelled";
}

/** The code that explains why a grant in this status cannot be used. */
export function grantStateCode(
  status: GrantStatus,
): `communication_session_${"declined" | "revoked" | "expired" | "not_active"}` {
  return status === "pending" || status === "active"
    ? "communication_session_not_active"
    : `communication_session_${status}`;
}
