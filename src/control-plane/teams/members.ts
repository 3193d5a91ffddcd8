import { iso } from "../../base/clock.js";
import { CcdError } from "../../protocol/errors.js";
import type { Member, Team, TeamRole } from "../../protocol/identity.js";
import { audit } from "../audit/record.js";
import { sever } from "../grants/sever.js";
import { revokeAllAccess } from "../identity/devices.js";
import { PERSON_COLUMNS, resolvePerson } from "../identity/people.js";
import { canSee } from "../identity/visibility.js";
import type { Person, Tx, View } from "../plane.js";
import { administeredTeam, teamsOf } from "./teams.js";

interface Seat {
  /** A handle or a principal id. */
  person: string;
  team?: string;
}

export async function listMembers(view: View, admin: Person, choice: string | undefined): Promise<Member[]> {
  const team = await administeredTeam(view, admin, choice);
  const rows = await view.sql
    .selectFrom("members")
    .innerJoin("principals", "principals.id", "members.principalId")
    .select([...PERSON_COLUMNS, "role", "joinedAt"])
    .where("teamId", "=", team.id)
    .orderBy("joinedAt")
    .orderBy("handle")
    .execute();
  return rows.map((row) => ({ ...row, joinedAt: iso(row.joinedAt) }));
}

async function requireAnAdminLeft({ sql }: Tx, team: Team): Promise<void> {
  const admins = sql
    .selectFrom("members")
    .select("principalId")
    .where("teamId", "=", team.id)
    .where("role", "=", "admin");
  if (await admins.limit(1).executeTakeFirst()) return;
  throw new CcdError("last_admin", `The team ${team.name} would be left with no admin.`, {
    next: "Make someone else an admin first.",
  });
}

export async function setMember(tx: Tx, admin: Person, seat: Seat, role: TeamRole): Promise<void> {
  const team = await administeredTeam(tx, admin, seat.team);
  const { principalId } = await resolvePerson(tx, admin, seat.person);
  await tx.sql
    .insertInto("members")
    .values({ teamId: team.id, principalId, role, joinedAt: tx.now })
    .onConflict((conflict) => conflict.columns(["teamId", "principalId"]).doUpdateSet({ role }))
    .execute();
  await requireAnAdminLeft(tx, team);
  await audit(tx, admin, "member.set", { type: "team", id: team.id }, { principalId, role });
}

export async function removeMember(tx: Tx, admin: Person, seat: Seat): Promise<void> {
  const team = await administeredTeam(tx, admin, seat.team);
  const person = await resolvePerson(tx, admin, seat.person);
  const { principalId, handle } = person;
  const { numDeletedRows } = await tx.sql
    .deleteFrom("members")
    .where("teamId", "=", team.id)
    .where("principalId", "=", principalId)
    .executeTakeFirstOrThrow();
  if (numDeletedRows === 0n) throw new CcdError("not_found", `@${handle} is not in the team ${team.name}.`);
  await requireAnAdminLeft(tx, team);
  await audit(tx, admin, "member.removed", { type: "team", id: team.id }, { principalId, handle });
  if ((await teamsOf(tx, person)).length > 0) {
    await sever(tx, admin, principalId, async (tie) => !(await canSee(tx, person, tie.peerId)));
    return;
  }
  await revokeAllAccess(tx, admin, principalId);
  // The handle is free again, and whoever takes it is a new person who inherits nothing.
  await tx.sql.updateTable("principals").set({ handle: principalId }).where("id", "=", principalId).execute();
}
