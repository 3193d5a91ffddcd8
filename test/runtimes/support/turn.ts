import { randomUUID } from "node:crypto";

/** A promise with its own `resolve`, for waiting on a signal. */
export function deferred() {
  let resolve = (_value?: unknown) => {};
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return Object.assign(promise, { resolve });
}

/** Starts a turn as the bridge would, and records what the adapter reports. `deltas` is emptied by a reset. */
export function startTurn(adapter, fields) {
  const stop = new AbortController();
  const input = {
    id: randomUUID(),
    conversationId: randomUUID(),
    sender: { principalId: "prn_asker", deviceId: "dev_laptop", handle: "asker" },
    tools: [],
    ...fields,
  };
  const turn = {
    ...input,
    deltas: [],
    resets: 0,
    accepted: 0,
    firstAccept: deferred(),
    firstDelta: deferred(),
    abort: () => stop.abort(),
  };
  turn.result = adapter.runTurn({
    signal: stop.signal,
    ...input,
    onAccepted(resumeToken) {
      turn.accepted += 1;
      turn.resumeToken = resumeToken;
      turn.firstAccept.resolve();
    },
    onDelta(text) {
      turn.deltas.push(text);
      turn.firstDelta.resolve();
    },
    onReset() {
      turn.resets += 1;
      turn.deltas.length = 0;
    },
  });
  return turn;
}
