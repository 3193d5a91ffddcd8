import type { Person, View } from "../control-plane/plane.js";
import type { EndpointRow } from "../control-plane/store/tables.js";

export function bridgesOf({ sql }: View, { principalId }: Person): Promise<EndpointRow[]> {
  return sql
    .selectFrom("endpoints")
    .selectAll()
    .where("principalId", "=", principalId)
    .where("retired", "=", 0)
    .execute();
}
