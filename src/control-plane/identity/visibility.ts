import { CcdError } from "../../protocol/errors.js";
import type { Person, View } from "../plane.js";

/** People see only those who share a team with them. */
export async function canSee({ sql }: View, viewer: Person, principalId: string): Promise<boolean> {
  const shared = await sql
    .selectFrom("members as mine")
    .innerJoin("members as theirs", "theirs.teamId", "mine.teamId")
    .select("mine.teamId")
    .where("mine.principalId", "=", viewer.principalId)
    .where("theirs.principalId", "=", principalId)
    .limit(1)
    .executeTakeFirst();
  return shared !== undefined;
}

export async function requireVisible(view: View, viewer: Person, principalId: string): Promise<void> {
  if (await canSee(view, viewer, principalId)) return;
  throw new CcdError("not_found", "There is no such person in your teams.", { next: "ccd agents" });
}
