import { iso, optionalIso } from "../../base/clock.js";
import type { ProjectGrant } from "../../protocol/local-api/projects.js";
import type { ProjectRow } from "../spool/tables.js";
import { nameOf, type Terms } from "./store.js";

const LIFETIME: Record<ProjectRow["scope"], string> = {
  once: "It lasts for this one ask.",
  "bridge-run": "It lasts until the bridge stops.",
  always: "It lasts until you revoke it.",
};

export function meaningOf({ preset, folder, scope, ask_before_write, review_replies, live_context }: Terms): string[] {
  const edits = preset === "edit-project";
  return [
    preset === "chat-only"
      ? "Their asks get no file tools."
      : `Their asks can ${edits ? "read and edit" : "read"} ${folder}, except secrets and ignored files.`,
    edits && "Code that they edit runs, as you, when you next run it.",
    edits &&
      (ask_before_write ? "Each write waits for your approval." : "Only build manifests wait for your approval."),
    live_context && `They can learn anything said in the conversation that you have open in ${folder}.`,
    review_replies && "Each reply waits for your approval.",
    LIFETIME[scope],
  ].filter((sentence) => typeof sentence === "string");
}

export function viewOfProject(row: ProjectRow): ProjectGrant {
  return {
    id: row.id,
    principalId: row.peer_principal,
    deviceId: row.peer_device,
    preset: row.preset,
    folder: row.folder ?? undefined,
    name: nameOf(row),
    scope: row.scope,
    askBeforeWrite: row.ask_before_write === 1,
    reviewReplies: row.review_replies === 1,
    liveContext: row.live_context === 1,
    grantId: row.grant_id ?? undefined,
    status: row.ended_at === null ? "active" : "ended",
    opens: meaningOf(row),
    createdAt: iso(row.created_at),
    endedAt: optionalIso(row.ended_at),
    endReason: row.end_reason ?? undefined,
  };
}
