import { newId, sha256 } from "../../base/ids.js";
import { CcdError } from "../../protocol/errors.js";
import type { Newcomer } from "../../protocol/identity.js";
import { audit } from "../audit/record.js";
import { revokeAllAccess } from "../identity/devices.js";
import { findPerson } from "../identity/people.js";
import type { Person, Tx, View } from "../plane.js";
import type { InviteRow } from "../store/identity-tables.js";
import { handleTaken, hasRealPeople, mayIssue } from "./invites.js";

export type OpenInvite = InviteRow & { teamName: string; sample: number | null };

/** An invite is good only while its issuer could still make it. */
async function stillHolds(view: View, invite: OpenInvite): Promise<boolean> {
  if (invite.expiresAt <= view.now || (invite.sample && !view.settings.admitsSampleUsers)) return false;
  if (invite.handle === null) return !(await hasRealPeople(view));
  if (invite.recoversId && (await findPerson(view, invite.handle))?.principalId !== invite.recoversId) return false;
  return mayIssue(view, invite);
}

/** Does not spend the invite. */
export async function readInvite(view: View, code: string): Promise<OpenInvite> {
  const invite = await view.sql
    .selectFrom("invites")
    .innerJoin("teams", "teams.id", "invites.teamId")
    .leftJoin("principals as issuer", "issuer.id", "invites.issuerId")
    .selectAll("invites")
    .select(["teams.name as teamName", "issuer.sample"])
    .where("hash", "=", sha256(code))
    .executeTakeFirst();
  if (invite && (await stillHolds(view, invite))) return invite;
  throw new CcdError("invalid_code", "This invite was used, has expired or is not whole.", {
    next: "Ask an admin for a new one. If you have joined already, run `ccd login`.",
  });
}

async function admit(tx: Tx, invite: OpenInvite, newcomer: Newcomer): Promise<string> {
  const { sql, now } = tx;
  const { teamId } = invite;
  const handle = invite.handle ?? newcomer.handle;
  if (!handle) throw new CcdError("invalid_request", "The first admin picks a handle, and none was given.");
  if (await findPerson(tx, handle)) throw handleTaken(handle);
  const id = newId("prn");
  const displayName = newcomer.displayName ?? invite.displayName ?? handle;
  // Whoever a sample user invites is one too, or a sample token would be a way to a lasting account.
  await sql
    .insertInto("principals")
    .values({ id, handle, displayName, sample: invite.sample ?? 0, createdAt: now })
    .execute();
  const anyone = await sql
    .selectFrom("members")
    .select("role")
    .where("teamId", "=", teamId)
    .limit(1)
    .executeTakeFirst();
  await sql
    .insertInto("members")
    .values({ teamId, principalId: id, role: anyone ? invite.role : "admin", joinedAt: now })
    .execute();
  return id;
}

/** Spends an invite, and resolves to the person whom it made or recovered. */
export async function redeemInvite(tx: Tx, code: string, newcomer: Newcomer): Promise<Person> {
  const invite = await readInvite(tx, code);
  await tx.sql.deleteFrom("invites").where("hash", "=", invite.hash).execute();
  const person = { principalId: invite.recoversId ?? (await admit(tx, invite, newcomer)) };
  if (invite.recoversId) await revokeAllAccess(tx, person, person.principalId);
  const action = invite.recoversId ? "member.recovered" : "member.joined";
  await audit(tx, person, action, { type: "team", id: invite.teamId }, { invitedBy: invite.issuerId });
  return person;
}
