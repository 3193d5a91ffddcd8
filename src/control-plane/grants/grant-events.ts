import { iso } from "../../base/clock.js";
import type { EventBody } from "../../protocol/events.js";
import type { Grant } from "../../protocol/grants.js";
import type { Person } from "../plane.js";
import type { GrantRow } from "../store/tables.js";

export type Ending = "declined" | "revoked" | "expired";

export function requestEvent({ id, requester, recipient, requestedAt, requestExpiresAt }: Grant): EventBody {
  return {
    type: "comm.request",
    data: {
      communicationSessionId: id,
      requesterPrincipalId: requester.principalId,
      requesterDeviceId: requester.deviceId,
      requesterHandle: requester.handle,
      requesterDisplayName: requester.displayName,
      requesterDeviceName: requester.deviceName,
      targetKind: recipient.targetKind,
      requestedAt,
      requestExpiresAt,
    },
  };
}

export function endingEvent(grant: GrantRow, ending: Ending, actor: Person, now: number): EventBody {
  if (ending === "declined") return { type: "comm.declined", data: { communicationSessionId: grant.id } };
  const data = {
    communicationSessionId: grant.id,
    endpointId: grant.endpointId ?? undefined,
    sessionHandle: grant.sessionHandle ?? undefined,
    requesterPrincipalId: grant.requesterId,
    recipientPrincipalId: grant.recipientId,
  };
  return ending === "expired"
    ? { type: "comm.expired", data: { ...data, expiredAt: iso(now) } }
    : { type: "comm.revoked", data: { ...data, revokedAt: iso(now), revokedBy: actor.principalId } };
}
