import { CcdError } from "../../protocol/errors.js";
import { audit } from "../audit/record.js";
import type { Person, Tx, View } from "../plane.js";
import type { InviteRow } from "../store/identity-tables.js";
import { administeredTeam } from "../teams/teams.js";

export type OpenInvite = Pick<InviteRow, "role" | "recoversId" | "expiresAt"> & { handle: string };

export async function listInvites(view: View, admin: Person, choice: string | undefined): Promise<OpenInvite[]> {
  const team = await administeredTeam(view, admin, choice);
  const rows = await view.sql
    .selectFrom("invites")
    .select(["handle", "role", "recoversId", "expiresAt"])
    .where("teamId", "=", team.id)
    .where("expiresAt", ">", view.now)
    .orderBy("handle")
    .execute();
  return rows.flatMap(({ handle, ...rest }) => (handle === null ? [] : { handle, ...rest }));
}

export async function withdrawInvite(tx: Tx, admin: Person, choice: string | undefined, handle: string): Promise<void> {
  const team = await administeredTeam(tx, admin, choice);
  const { numDeletedRows } = await tx.sql
    .deleteFrom("invites")
    .where("teamId", "=", team.id)
    .where("handle", "=", handle)
    .executeTakeFirstOrThrow();
  if (numDeletedRows === 0n) throw new CcdError("not_found", `There is no open invite for @${handle}.`);
  await audit(tx, admin, "invite.withdrawn", { type: "team", id: team.id }, { handle });
}
