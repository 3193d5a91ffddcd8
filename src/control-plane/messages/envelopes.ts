import { iso } from "../../base/clock.js";
import type { Envelope } from "../../protocol/messages.js";
import type { View } from "../plane.js";

const NEVER = "9999-12-31T23:59:59.999Z";

export function selectEnvelopes({ sql }: Pick<View, "sql">) {
  return sql
    .selectFrom("messages")
    .innerJoin("payloads", "payloads.messageId", "messages.id")
    .innerJoin("principals", "principals.id", "messages.senderId")
    .innerJoin("devices", "devices.id", "messages.senderDeviceId")
    .leftJoin("grants", "grants.id", "messages.grantId")
    .selectAll("messages")
    .select(["payloads.json", "principals.handle", "principals.displayName", "devices.name", "grants.expiresAt"]);
}
type EnvelopeRow = Awaited<ReturnType<ReturnType<typeof selectEnvelopes>["executeTakeFirstOrThrow"]>>;

export function toEnvelope(row: EnvelopeRow): Envelope {
  return {
    id: row.id,
    clientMessageId: row.clientMessageId,
    communicationSessionId: row.grantId ?? undefined,
    senderPrincipalId: row.senderId,
    senderDeviceId: row.senderDeviceId,
    senderHandle: row.handle,
    senderDisplayName: row.displayName,
    senderDeviceName: row.name,
    target: {
      kind: row.targetKind,
      principalId: row.recipientId,
      endpointId: row.endpointId ?? undefined,
      sessionHandle: row.sessionHandle ?? undefined,
    },
    kind: row.kind,
    payload: JSON.parse(row.json),
    replyTo: row.replyTo ?? undefined,
    correlationId: row.correlationId ?? undefined,
    sequence: row.sequence,
    createdAt: iso(row.createdAt),
    expiresAt: row.expiresAt === null ? NEVER : iso(row.expiresAt),
  };
}
