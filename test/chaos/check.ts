import { isDeepStrictEqual } from "node:util";

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return { of: (key) => groups.get(key) ?? [], all: [...groups.values()] };
}

/** An ask may go unanswered only for a reason that a fault really gave it. */
function* lost({ asks, audit, kills }) {
  const revoked = new Set(audit.filter(({ action }) => action === "comm.revoked").map(({ grantId }) => grantId));
  for (const { id, to, last } of asks) {
    if (!last) yield `${id} is unknown to the bridge that accepted it`;
    else if (last.state === "completed") {
      if (last.answer.text !== `echo: ${id}`) yield `${id} got the answer "${last.answer.text}"`;
    } else if (last.failure) {
      const excuses = {
        communication_session_revoked: revoked.has(last.grantId),
        interrupted: kills[to].some((at) => Date.parse(last.createdAt) <= at && at <= Date.parse(last.endedAt)),
      };
      if (!excuses[last.failure.reason]) yield `${id} failed without cause: ${last.failure.reason}`;
    }
  }
}

function* injectedTwice({ asks, turns }) {
  const turnsByAsk = groupBy(turns, ({ text }) => text);
  for (const { id, last } of asks) {
    const { length } = turnsByAsk.of(id);
    if (length > 1 || (length === 0 && last?.state === "completed")) yield `${id} was injected ${length} times`;
  }
}

/** Against both the server's sequence and the order in which they were asked. */
function* outOfOrder({ asks, turns, messages }) {
  const numbers = new Map(asks.map(({ id, number }) => [id, number]));
  const sent = new Map(messages.map((message) => [message.clientMessageId, message]));
  const injected = turns.flatMap(({ text }) => sent.get(text) ?? []);
  for (const ofGrant of groupBy(injected, ({ grantId }) => grantId).all) {
    for (const [index, { clientMessageId: id, sequence }] of ofGrant.entries()) {
      const before = ofGrant[index - 1];
      if (before && (before.sequence > sequence || numbers.get(before.clientMessageId) > numbers.get(id))) {
        yield `${id} ran after ${before.clientMessageId}`;
      }
    }
  }
}

function* afterRevoke({ audit, turns }) {
  const revoked = new Set();
  const validated = new Set();
  for (const { action, grantId, entityId, metadata } of audit) {
    if (action === "comm.revoked") revoked.add(grantId);
    if (action === "injection.validated") validated.add(JSON.parse(metadata).turnId);
    if (revoked.has(grantId) && ["injection.validated", "message.queued"].includes(action)) {
      yield `${entityId}: ${action} after ${grantId} was revoked`;
    }
  }
  for (const { turnId, text } of turns) if (!validated.has(turnId)) yield `${text} ran without being validated`;
}

function* notOneEnding({ asks, messages }) {
  const sent = groupBy(messages, ({ clientMessageId }) => clientMessageId);
  const replies = groupBy(messages, ({ replyTo }) => replyTo);
  const outcome = ({ state, answer, failure, endedAt }) => ({ state, answer, failure, endedAt });
  for (const { id, endings, last } of asks) {
    const [message, ...copies] = sent.of(id);
    if (endings.length === 0 || last?.state === "open") yield `${id} never ended: ${JSON.stringify(last?.waiting)}`;
    else if (last && !isDeepStrictEqual(outcome(endings[0]), outcome(last))) yield `${id} changed its ending`;
    if (copies.length > 0) yield `${id} was sent ${copies.length + 1} times`;
    if (message && replies.of(message.id).length > 1) yield `${id} has several replies`;
    if (last && (message?.turnState === "completed") !== (last.state === "completed")) {
      yield `${id} is ${last.state} for its asker, and ${message?.turnState} on the server`;
    }
  }
  for (const { id, open, status } of messages) if (open) yield `${id} stays ${status} on the server`;
}

function* strayProcesses({ processes, crashes }) {
  for (const { name, pid } of processes) yield `${name} is left as process ${pid}`;
  yield* crashes;
}

const RULES = { lost, injectedTwice, outOfOrder, afterRevoke, notOneEnding, strayProcesses };

/** What a history breaks, by rule. A sound one gives `{}`. */
export function violationsOf(history) {
  const found = Object.entries(RULES).map(([name, rule]) => [name, [...rule(history)]]);
  return Object.fromEntries(found.filter(([, lines]) => lines.length > 0));
}

export function summaryOf({ asks, faults, turns }) {
  const tally = (names) => groupBy(names, (name) => name).all.map((same) => `  ${same.length} ${same[0]}`);
  const endings = asks.map(({ last }) => last?.failure?.reason ?? last?.state);
  return [`${asks.length} asks, ${turns.length} turns`, ...tally(endings), `${faults.length} faults`, ...tally(faults)];
}
