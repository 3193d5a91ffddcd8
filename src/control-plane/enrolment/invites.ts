import { HOUR, iso } from "../../base/clock.js";
import { newSecret, sha256 } from "../../base/ids.js";
import { CcdError } from "../../protocol/errors.js";
import { type InviteInput, type Link, PAGE, type Team } from "../../protocol/identity.js";
import { audit, SYSTEM } from "../audit/record.js";
import { findPerson } from "../identity/people.js";
import type { Person, Tx, View } from "../plane.js";
import type { InviteRow } from "../store/identity-tables.js";
import { administeredTeam, DEFAULT_TEAM, ensureTeam, teamsOf } from "../teams/teams.js";

const DEFAULT_HOURS = 72;

export function handleTaken(handle: string): CcdError {
  return new CcdError("handle_taken", `The handle @${handle} is taken.`, {
    next: `Pick another. If they lost every device, an admin runs \`ccd admin invite ${handle} --recover\`.`,
  });
}

/** A recovery hands over the whole person, so it takes an admin of every team that they are in. */
export async function mayIssue(
  view: View,
  invite: Pick<InviteRow, "issuerId" | "teamId" | "recoversId">,
): Promise<boolean> {
  if (invite.issuerId === null) return true;
  const own = await teamsOf(view, { principalId: invite.issuerId });
  const reached = invite.recoversId ? await teamsOf(view, { principalId: invite.recoversId }) : [];
  return [invite.teamId, ...reached.map((team) => team.id)].every((id) =>
    own.some((team) => team.id === id && team.role === "admin"),
  );
}

async function storeInvite(
  tx: Tx,
  invite: Omit<InviteRow, "hash" | "expiresAt">,
  hours = DEFAULT_HOURS,
): Promise<Link> {
  const { teamId, handle } = invite;
  if (handle !== null)
    await tx.sql.deleteFrom("invites").where("teamId", "=", teamId).where("handle", "=", handle).execute();
  const code = newSecret();
  const expiresAt = tx.now + hours * HOUR;
  await tx.sql
    .insertInto("invites")
    .values({ ...invite, hash: sha256(code), expiresAt })
    .execute();
  return { url: `${tx.settings.publicUrl}${PAGE.invite}/${code}`, expiresAt: iso(expiresAt) };
}

/** Without an issuer, it comes from whoever can open the database. */
export async function inviteInto(tx: Tx, team: Team, input: InviteInput, issuer?: Person): Promise<Link> {
  const { handle, displayName = null, role = "member", recover = false } = input;
  const existing = await findPerson(tx, handle);
  if (existing && !recover) throw handleTaken(handle);
  if (recover && !(existing && (await teamsOf(tx, existing)).some(({ id }) => id === team.id))) {
    throw new CcdError("not_found", `The team ${team.name} has no @${handle} to recover.`);
  }
  const invite = {
    teamId: team.id,
    handle,
    displayName,
    role,
    recoversId: existing?.principalId ?? null,
    issuerId: issuer?.principalId ?? null,
  };
  if (!(await mayIssue(tx, invite))) {
    throw new CcdError("forbidden", `@${handle} is also in a team where you are no admin.`, {
      next: "Recover them on the server's machine, with --db.",
    });
  }
  await audit(tx, issuer ?? SYSTEM, "invite.created", { type: "team", id: team.id }, { handle, role, recover });
  return storeInvite(tx, invite, input.ttlHours);
}

export async function createInvite(tx: Tx, admin: Person, input: InviteInput): Promise<Link> {
  return inviteInto(tx, await administeredTeam(tx, admin, input.team), input, admin);
}

export async function hasRealPeople({ sql }: View): Promise<boolean> {
  return (
    (await sql.selectFrom("principals").select("id").where("sample", "=", 0).limit(1).executeTakeFirst()) !== undefined
  );
}

/** While nobody has joined, each start makes a new link. It ends the earlier ones, unless other nodes printed them. */
export async function inviteFirstAdmin(tx: Tx, { shared }: { shared: boolean }): Promise<Link | undefined> {
  if (await hasRealPeople(tx)) return undefined;
  const { id: teamId } = await ensureTeam(tx, DEFAULT_TEAM);
  if (!shared) await tx.sql.deleteFrom("invites").where("teamId", "=", teamId).where("handle", "is", null).execute();
  return storeInvite(tx, { teamId, handle: null, displayName: null, role: "admin", recoversId: null, issuerId: null });
}
