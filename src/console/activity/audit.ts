import * as z from "zod";
import { grantOfParty } from "../../control-plane/grants/find.js";
import type { Person, View } from "../../control-plane/plane.js";
import { name } from "../../protocol/fields.js";
import { NEWEST, PAGE_SIZE, type Paged, pageOf, pagingSchema } from "../paging.js";

const subjectSchema = z.enum(["connections", "asks", "devices", "account"]);

export const SUBJECTS: Record<z.infer<typeof subjectSchema>, { label: string; entityTypes: string[] }> = {
  connections: { label: "Connections", entityTypes: ["communication_session", "relationship", "target_offer"] },
  asks: { label: "Asks and notes", entityTypes: ["message"] },
  devices: { label: "Devices and bridges", entityTypes: ["device", "endpoint", "runtime_session"] },
  account: { label: "Account and team", entityTypes: ["principal", "team"] },
};

export const auditFilterSchema = pagingSchema.extend({ about: subjectSchema.optional(), grant: name.optional() });

export interface AuditEntry {
  position: number;
  actorId: string;
  action: string;
  entityId: string;
  grantId: string | null;
  metadata: string;
  createdAt: number;
}

/** The same rows as the API gives: a person's own actions, or both sides of a grant that they are a party to. */
export async function readAudit(
  view: View,
  person: Person,
  { about, grant, before = NEWEST }: z.infer<typeof auditFilterSchema>,
): Promise<Paged<AuditEntry>> {
  let query = view.sql
    .selectFrom("audit")
    .select(["id as position", "actorId", "action", "entityId", "grantId", "metadata", "createdAt"])
    .where("id", "<", before)
    .orderBy("id", "desc")
    .limit(PAGE_SIZE + 1);
  if (grant === undefined) query = query.where("actorId", "=", person.principalId);
  else query = query.where("grantId", "=", (await grantOfParty(view, person, grant)).id);
  if (about) query = query.where("entityType", "in", SUBJECTS[about].entityTypes);
  return pageOf(await query.execute());
}
