import { CcdError } from "../../protocol/errors.js";
import type { NamedPerson } from "../../protocol/identity.js";
import { audit } from "../audit/record.js";
import { findPerson, PERSON_COLUMNS, resolvePerson } from "../identity/people.js";
import { requireVisible } from "../identity/visibility.js";
import type { Person, Tx, View } from "../plane.js";
import { sever } from "./sever.js";

/** The sender shares a team with this person, and is not blocked by them. */
export async function requireWelcome(view: View, sender: Person, recipientId: string): Promise<void> {
  await requireVisible(view, sender, recipientId);
  const block = await view.sql
    .selectFrom("blocks")
    .select("createdAt")
    .where("ownerId", "=", recipientId)
    .where("blockedId", "=", sender.principalId)
    .executeTakeFirst();
  if (block) throw new CcdError("blocked", "That person takes no requests or notes from you.");
}

export function listBlocked({ sql }: View, owner: Person): Promise<NamedPerson[]> {
  return sql
    .selectFrom("blocks")
    .innerJoin("principals", "principals.id", "blocks.blockedId")
    .select(PERSON_COLUMNS)
    .where("ownerId", "=", owner.principalId)
    .orderBy("blocks.createdAt")
    .execute();
}

export async function block(tx: Tx, owner: Person, name: string): Promise<void> {
  const { principalId: blockedId } = await resolvePerson(tx, owner, name);
  if (blockedId === owner.principalId) throw new CcdError("invalid_request", "You cannot block yourself.");
  await tx.sql
    .insertInto("blocks")
    .values({ ownerId: owner.principalId, blockedId, createdAt: tx.now })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  await sever(tx, owner, owner.principalId, (tie) => tie.peerId === blockedId);
  await audit(tx, owner, "person.blocked", { type: "principal", id: blockedId });
}

/** Works for someone who is no longer a teammate too. */
export async function unblock(tx: Tx, owner: Person, name: string): Promise<void> {
  const blockedId = (await findPerson(tx, name))?.principalId ?? "";
  const { numDeletedRows } = await tx.sql
    .deleteFrom("blocks")
    .where("ownerId", "=", owner.principalId)
    .where("blockedId", "=", blockedId)
    .executeTakeFirstOrThrow();
  if (numDeletedRows === 0n)
    throw new CcdError("not_found", `You have not blocked ${name}.`, { next: "ccd relationships" });
  await audit(tx, owner, "person.unblocked", { type: "principal", id: blockedId });
}
