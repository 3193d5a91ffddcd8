import { iso, optionalIso } from "../../base/clock.js";
import type { Ask } from "../../protocol/local-api/asks.js";
import { type ReplyPayload, readRequest, replyPayloadSchema } from "../../protocol/payloads.js";
import { describeReason, isWaitCode, WAITS } from "../../protocol/reasons.js";
import { type AskRow, endStateOf, type StrayReplyRow, type TurnRow } from "../spool/tables.js";
import { envelopeOf } from "../turns/store.js";
import { failureOf } from "./answers.js";
import { inputOf } from "./store.js";

type Outcome = Pick<Ask, "state" | "waiting" | "answer" | "failure" | "endedAt">;

export function waitingFor(code: string, until: number | null = null): Outcome {
  const text = isWaitCode(code) ? WAITS[code] : `Waiting, for the reason "${code}".`;
  return { state: "open", waiting: { for: code, text, until: optionalIso(until) } };
}

function parseReply(json: string | null): ReplyPayload | undefined {
  return json === null ? undefined : replyPayloadSchema.parse(JSON.parse(json));
}

function ended(endedAt: number, reason: string | undefined, reply: ReplyPayload | undefined, text?: string): Outcome {
  const outcome: Outcome = { state: endStateOf(reason), endedAt: iso(endedAt) };
  if (reason !== undefined) outcome.failure = { reason, text: text ?? describeReason(reason) };
  if (reply) {
    const { text, source, adapterLabel, answeredBy, truncated } = reply;
    outcome.answer = { text, source, adapterLabel, answeredBy, truncated };
  }
  return outcome;
}

function received(endedAt: number, reason: string | undefined, reply: ReplyPayload | undefined): Outcome {
  return reason === undefined ? ended(endedAt, reason, reply) : ended(endedAt, reason, undefined, reply?.text);
}

export function viewOfAsk(ask: AskRow, whileOpen: Outcome): Ask {
  const { task, correlationId } = inputOf(ask);
  return {
    id: ask.id,
    direction: "outgoing",
    peer: ask.peer,
    task,
    ...(ask.ended_at === null ? whileOpen : received(ask.ended_at, ask.reason ?? undefined, parseReply(ask.reply))),
    grantId: ask.grant_id ?? undefined,
    messageId: ask.message_id ?? undefined,
    correlationId: correlationId ?? ask.id,
    createdAt: iso(ask.created_at),
  };
}

const WAIT_OF_STATE: Partial<Record<TurnRow["state"], string>> = { queued: "queued_busy", held: "needs_owner" };

export function viewOfTurn(turn: TurnRow): Ask {
  const { payload, correlationId } = envelopeOf(turn);
  const reply = parseReply(turn.reply);
  // The owner also sees an answer that was written and then refused.
  const answer = reply && failureOf(reply) === undefined ? reply : undefined;
  return {
    id: turn.message_id,
    direction: "incoming",
    peer: turn.peer_principal,
    task: readRequest(payload).text,
    ...(turn.ended_at === null
      ? waitingFor(WAIT_OF_STATE[turn.state] ?? "runtime")
      : ended(turn.ended_at, turn.reason ?? undefined, answer, answer ? undefined : reply?.text)),
    grantId: turn.grant_id,
    messageId: turn.message_id,
    correlationId,
    createdAt: iso(turn.created_at),
  };
}

/** The bridge never saw the question, so the task is empty. */
export function viewOfStrayReply(stray: StrayReplyRow): Ask {
  const reply = replyPayloadSchema.parse(JSON.parse(stray.payload));
  return {
    id: stray.reply_to,
    direction: "outgoing",
    peer: stray.peer,
    task: "",
    ...received(stray.created_at, failureOf(reply), reply),
    grantId: stray.grant_id,
    messageId: stray.reply_to,
    createdAt: iso(stray.created_at),
  };
}
