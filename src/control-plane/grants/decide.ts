import { CcdError } from "../../protocol/errors.js";
import type { ConsentMode, Grant } from "../../protocol/grants.js";
import { GRANT_TRANSITIONS, type GrantStatus } from "../../protocol/states.js";
import type { Person, Tx } from "../plane.js";
import type { GrantRow } from "../store/tables.js";
import { activate, sessionToFreeze } from "./activate.js";
import { currentGrant } from "./deadline.js";
import { endGrant } from "./end.js";
import { grantStateError } from "./find.js";
import { describeGrant } from "./read.js";
import { ensureRelationship, revokeRelationship } from "./relationships.js";

async function grantThatMayBecome(tx: Tx, person: Person, id: string, next: GrantStatus): Promise<GrantRow> {
  const grant = await currentGrant(tx, person, id);
  if (next !== "revoked" && grant.recipientId !== person.principalId) {
    throw new CcdError("wrong_participant", "Only the person who was asked can answer a request.");
  }
  if (!GRANT_TRANSITIONS[grant.status].includes(next)) throw grantStateError(grant.status);
  return grant;
}

export async function acceptGrant(tx: Tx, person: Person, id: string, mode: ConsentMode = "timed"): Promise<Grant> {
  const grant = await grantThatMayBecome(tx, person, id, "active");
  const session = await sessionToFreeze(tx, grant);
  const relationshipId = mode === "always" ? await ensureRelationship(tx, grant) : undefined;
  await activate(tx, person, grant, session, { mode, relationshipId });
  return describeGrant(tx, id);
}

export async function declineGrant(tx: Tx, person: Person, id: string): Promise<void> {
  await endGrant(tx, person, await grantThatMayBecome(tx, person, id, "declined"), "declined");
}

export async function revokeGrant(tx: Tx, person: Person, id: string): Promise<void> {
  const grant = await grantThatMayBecome(tx, person, id, "revoked");
  // Left standing, the relationship would issue another grant at the next ask.
  if (grant.relationshipId) await revokeRelationship(tx, person, grant.relationshipId);
  else await endGrant(tx, person, grant, "revoked");
}
