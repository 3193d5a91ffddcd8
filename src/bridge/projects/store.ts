import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { prepared } from "../../db/prepared.js";
import type { ProjectGrant } from "../../protocol/local-api/projects.js";
import type { BridgeContext } from "../context.js";
import type { ProjectRow, SpoolTables, SpoolTx } from "../spool/tables.js";
import { TOPIC } from "../spool/topics.js";
import { dropConversations } from "../turns/conversations.js";
import { failed } from "../turns/ending.js";
import { type Peer, peerOf } from "../turns/peer.js";
import { endTurn, oldestTurn } from "../turns/store.js";

/** What the owner chose to give. */
export type Terms = Omit<ProjectRow, "seq" | "id" | "created_at" | "ended_at" | "end_reason">;

export function nameOf({ folder }: Pick<ProjectRow, "folder">): string | undefined {
  return folder === null ? undefined : basename(folder);
}

const allActive = prepared<SpoolTables, undefined>()((sql) =>
  sql.selectFrom("project_grants").selectAll().where("ended_at", "is", null).orderBy("seq"),
);

export async function activeProjects(sql: SpoolTx["sql"], peer: Partial<Peer> = {}): Promise<ProjectRow[]> {
  const { principalId, deviceId } = peer;
  return (await allActive(sql, undefined)).filter(
    (row) =>
      (principalId ?? row.peer_principal) === row.peer_principal && (deviceId ?? row.peer_device) === row.peer_device,
  );
}

export function findProject(sql: SpoolTx["sql"], id: string): Promise<ProjectRow | undefined> {
  return sql.selectFrom("project_grants").selectAll().where("id", "=", id).executeTakeFirst();
}

/** What a peer learnt under a project grant goes with it: its conversation, and the turn that is running in it. */
export async function endProjects(
  context: BridgeContext,
  tx: SpoolTx,
  projects: ProjectRow[],
  reason: NonNullable<ProjectGrant["endReason"]>,
): Promise<void> {
  for (const project of projects) {
    const ending = { ended_at: context.clock.now(), end_reason: reason };
    await tx.sql.updateTable("project_grants").set(ending).where("id", "=", project.id).execute();
    const running = await oldestTurn(tx.sql, peerOf(project), "running");
    if (running?.project_id === project.id) {
      await endTurn(tx, running.message_id, failed(context, "project_access_revoked"));
    }
    await dropConversations(tx, { ...peerOf(project), access: project.id });
    tx.notify(TOPIC.projects);
  }
}

/** Only the owner's own commands reach this. No event of the control plane carries terms. */
export async function addProject(context: BridgeContext, tx: SpoolTx, terms: Terms): Promise<ProjectRow> {
  const existing = await activeProjects(tx.sql, peerOf(terms));
  const replaced = existing.filter(({ folder }) => terms.folder === null || folder === terms.folder);
  const same = replaced.find((row) => JSON.stringify({ ...row, ...terms }) === JSON.stringify(row));
  await endProjects(
    context,
    tx,
    replaced.filter((row) => row !== same),
    "replaced",
  );
  if (same) return same;
  tx.notify(TOPIC.projects);
  return tx.sql
    .insertInto("project_grants")
    .values({ id: `ttp_${randomUUID()}`, ...terms, created_at: context.clock.now() })
    .returningAll()
    .executeTakeFirstOrThrow();
}
