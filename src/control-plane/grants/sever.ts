import type { Person, Tx } from "../plane.js";
import { endGrant } from "./end.js";
import { liveGrantsOf } from "./find.js";
import { endRelationship, relationshipsOf } from "./relationships.js";

/** A grant, a request or a relationship, as one of its parties sees it. */
interface Tie {
  peerId: string;
  /** The devices that it is bound to, on either side. */
  deviceIds: (string | null)[];
}

/** Revokes those of a person's relationships, grants and requests that `chosen` picks. */
export async function sever(
  tx: Tx,
  actor: Person,
  principalId: string,
  chosen: (tie: Tie) => boolean | Promise<boolean>,
): Promise<void> {
  const peerOf = (one: string, other: string): string => (one === principalId ? other : one);
  for (const relationship of await relationshipsOf(tx, principalId)) {
    const tie = {
      peerId: peerOf(relationship.ownerId, relationship.requesterId),
      deviceIds: [relationship.requesterDeviceId],
    };
    if (await chosen(tie)) await endRelationship(tx, actor, relationship);
  }
  for (const grant of await liveGrantsOf(tx, principalId)) {
    const tie = {
      peerId: peerOf(grant.recipientId, grant.requesterId),
      deviceIds: [grant.requesterDeviceId, grant.recipientDeviceId],
    };
    if (await chosen(tie)) await endGrant(tx, actor, grant, "revoked");
  }
}
