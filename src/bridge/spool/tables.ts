import type { Generated, Selectable } from "kysely";
import type { Database, Transaction } from "../../db/database.js";
import type { ApprovalKind } from "../../protocol/approvals.js";
import type { Approval } from "../../protocol/local-api/oversight.js";
import type { ProjectGrant } from "../../protocol/local-api/projects.js";
import type { Preset } from "../../protocol/shares.js";
import type { GrantStatus } from "../../protocol/states.js";

/** One row: who this spool is on its server, and how far it has read. */
interface RegistrationTable {
  server: string;
  principal_id: string;
  device_id: string;
  endpoint_id: string;
  session_handle: string;
  cursor: number;
}

/** What this device has heard of each grant. The server decides; this settles races between answers and events. */
interface GrantTable {
  id: string;
  status: GrantStatus;
  /** When the request or the grant runs out. Null once that needs no watching. */
  deadline: number | null;
  /** Set for a request that awaits this device's owner. */
  requester: string | null;
}

export type EndState = "completed" | "failed" | "cancelled";

/** Asks from peers. Each is one turn. */
interface TurnTable {
  seq: Generated<number>;
  message_id: string;
  turn_id: string;
  grant_id: string;
  peer_principal: string;
  peer_device: string;
  envelope: string;
  /** `held`: the runtime is done, and what it wrote waits for the owner. */
  state: "queued" | "running" | "held" | EndState;
  project_id: string | null;
  /** Null unless it reached the runtime. */
  started_at: number | null;
  tokens: number | null;
  redactions: number | null;
  reason: string | null;
  /** The whole reply payload, as JSON, also when less of it could be sent. */
  reply: string | null;
  created_at: number;
  ended_at: number | null;
}

interface ConversationTable {
  id: string;
  peer_principal: string;
  peer_device: string;
  /** Names the level of access that the conversation serves. */
  access: string;
  resume_token: string | null;
}

/** Asks to peers. */
interface AskTable {
  seq: Generated<number>;
  id: string;
  peer: string;
  /** The AskInput, as JSON. */
  input: string;
  state: "sending" | "awaiting_consent" | "sent" | EndState;
  grant_id: string | null;
  message_id: string | null;
  waiting_for: string | null;
  reason: string | null;
  /** JSON: the reply's payload, or `{text}` with the server's words for a refusal. */
  reply: string | null;
  /** The conversation of the owner's own agent that asked, and when it was shown how the ask ended. */
  conversation: string | null;
  collected_at: number | null;
  created_at: number;
  ended_at: number | null;
}

/** Replies that ended no ask: those to a plain `send`, late ones, and those that outran their ask's receipt. */
interface StrayReplyTable {
  message_id: string;
  reply_to: string;
  grant_id: string;
  peer: string;
  payload: string;
  created_at: number;
}

/** What the server has yet to be told. The rows of one grant leave in order. */
interface OutboxTable {
  seq: Generated<number>;
  grant_id: string;
  operation: string;
}

/** The only source of access to files. */
interface ProjectGrantTable {
  seq: Generated<number>;
  id: string;
  peer_principal: string;
  peer_device: string;
  preset: Preset;
  folder: string | null;
  scope: ProjectGrant["scope"];
  ask_before_write: number;
  review_replies: number;
  live_context: number;
  /** The grant that was accepted along with it. */
  grant_id: string | null;
  created_at: number;
  ended_at: number | null;
  end_reason: string | null;
}

interface ApprovalTable {
  seq: Generated<number>;
  id: string;
  message_id: string;
  kind: ApprovalKind;
  /** JSON: what the owner is shown. */
  subject: string;
  state: Approval["state"];
  created_at: number;
  deadline: number;
}

interface ToolCallTable {
  seq: Generated<number>;
  message_id: string;
  /** The broker's record, as JSON. */
  entry: string;
  created_at: number;
}

/** Each write of a turn, stored before it is made. Contents are base64. */
interface ChangeTable {
  seq: Generated<number>;
  message_id: string;
  folder: string;
  path: string;
  before: string | null;
  after: string;
  created_at: number;
  undone_at: number | null;
}

export interface SpoolTables {
  registration: RegistrationTable;
  grants: GrantTable;
  turns: TurnTable;
  conversations: ConversationTable;
  asks: AskTable;
  stray_replies: StrayReplyTable;
  outbox: OutboxTable;
  /** A row for each that is on. */
  flags: { name: "paused" };
  project_grants: ProjectGrantTable;
  approvals: ApprovalTable;
  tool_calls: ToolCallTable;
  changes: ChangeTable;
}

export type Spool = Database<SpoolTables>;
export type SpoolTx = Transaction<SpoolTables>;
export type Registration = Selectable<RegistrationTable>;
export type TurnRow = Selectable<TurnTable>;
export type ProjectRow = Selectable<ProjectGrantTable>;
export type ApprovalRow = Selectable<ApprovalTable>;
export type ChangeRow = Selectable<ChangeTable>;
export type AskRow = Selectable<AskTable>;
export type StrayReplyRow = Selectable<StrayReplyTable>;

export function endStateOf(reason: string | undefined): EndState {
  if (reason === undefined) return "completed";
  return reason === "cancelled" ? "cancelled" : "failed";
}
