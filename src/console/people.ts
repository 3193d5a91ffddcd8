import { PERSON_COLUMNS } from "../control-plane/identity/people.js";
import type { View } from "../control-plane/plane.js";
import type { NamedPerson } from "../protocol/identity.js";

/** Names for ids that came from rows which the viewer may see. */
export async function namePeople({ sql }: View, ids: string[]): Promise<(id: string) => NamedPerson> {
  const query = sql
    .selectFrom("principals")
    .select(PERSON_COLUMNS)
    .where("id", "in", [...new Set(ids)]);
  const people = ids.length > 0 ? await query.execute() : [];
  return (id) =>
    people.find(({ principalId }) => principalId === id) ?? { principalId: id, handle: id, displayName: "" };
}

export async function nameDevices({ sql }: View, ids: string[]): Promise<(id: string) => string> {
  const query = sql
    .selectFrom("devices")
    .select(["id", "name"])
    .where("id", "in", [...new Set(ids)]);
  const devices = ids.length > 0 ? await query.execute() : [];
  return (id) => devices.find((device) => device.id === id)?.name ?? id;
}
