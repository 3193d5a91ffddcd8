import { findRow } from "../../db/prepared.js";
import { CcdError } from "../../protocol/errors.js";
import { REASONS } from "../../protocol/reasons.js";
import { type GrantStatus, grantStateCode } from "../../protocol/states.js";
import type { Person, View } from "../plane.js";
import type { GrantRow } from "../store/tables.js";

export function findGrant({ sql }: View, id: string): Promise<GrantRow | undefined> {
  return findRow(sql, "grants", { id });
}

export function isParty(grant: GrantRow, { principalId }: Person): boolean {
  return grant.requesterId === principalId || grant.recipientId === principalId;
}

/** To an outsider, a grant does not exist. */
export async function grantOfParty(view: View, person: Person, id: string): Promise<GrantRow> {
  const grant = await findGrant(view, id);
  if (grant && isParty(grant, person)) return grant;
  throw new CcdError("not_found", "You have no grant with that id.", { next: "ccd connect list" });
}

export function grantStateError(grantStatus: GrantStatus, status?: number): CcdError {
  const code = grantStateCode(grantStatus);
  return new CcdError(code, grantStatus === "active" ? "The request was accepted already." : REASONS[code], { status });
}

/** A person's pending and active grants, in either role. */
export function liveGrantsOf({ sql }: View, principalId: string): Promise<GrantRow[]> {
  return sql
    .selectFrom("grants")
    .selectAll()
    .where((eb) => {
      const live = eb("status", "in", ["pending", "active"]);
      return eb.or([live.and("requesterId", "=", principalId), live.and("recipientId", "=", principalId)]);
    })
    .execute();
}
