import * as z from "zod";
import { iso } from "../../base/clock.js";
import { parseInput } from "../../base/json-body.js";
import type { AuditRow } from "../../protocol/audit.js";
import { findGrant, isParty } from "../grants/find.js";
import type { Person, View } from "../plane.js";

const position = z.object({ after: z.coerce.number().int().default(0) });

export async function listAudit(
  view: View,
  person: Person,
  page: { commSessionId?: string; after?: string; limit?: number },
): Promise<AuditRow[]> {
  const { after } = parseInput(position, page);
  let query = view.sql.selectFrom("audit").selectAll().where("id", ">", after).orderBy("id");
  if (page.limit) query = query.limit(page.limit);
  if (page.commSessionId === undefined) query = query.where("actorId", "=", person.principalId);
  else {
    const grant = await findGrant(view, page.commSessionId);
    if (!grant || !isParty(grant, person)) return [];
    query = query.where("grantId", "=", grant.id);
  }
  return (await query.execute()).map((row) => ({
    id: row.id,
    actorPrincipalId: row.actorId,
    action: row.action,
    entityType: row.entityType,
    entityId: row.entityId,
    metadata: JSON.parse(row.metadata),
    createdAt: iso(row.createdAt),
  }));
}
