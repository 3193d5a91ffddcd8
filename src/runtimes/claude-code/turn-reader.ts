import type { Turn, TurnResult } from "../adapter.js";
import { AnswerStream } from "../answer-stream.js";
import type { TurnWatch } from "../turn-watch.js";
import { answerOf, type ClaudeEvent, failureOf, tokensOf } from "./events.js";
import { qualifiedName } from "./lockdown.js";

function unsafe(detail: string): TurnResult {
  const next = "Update ccd, and see whether managed settings add tools to Claude Code.";
  return { outcome: "failed", reason: "runtime_unsafe", detail, next };
}

/** Returns what takes each event of one turn. */
export function turnReader(
  turn: Turn,
  watch: TurnWatch,
  { sessionId, email }: { sessionId: string; email: string | undefined },
): (event: ClaudeEvent) => void {
  const answer = new AnswerStream(turn, email);
  const expected = turn.tools.map(qualifiedName).sort().join(", ");
  let accepted = false;
  let toolsChecked = false;
  let error: string | undefined;
  let resetsAt: number | undefined;

  function follow(event: ClaudeEvent): void {
    switch (event.type) {
      case "command_lifecycle":
        if (accepted || event.command_uuid !== turn.id || event.state !== "started") return;
        accepted = true;
        turn.onAccepted(sessionId);
        return;
      case "system": {
        const offered = event.tools.toSorted().join(", ");
        toolsChecked = offered === expected;
        if (!toolsChecked) watch.stop(unsafe(`Claude Code has the tools [${offered}], not [${expected}].`));
        return;
      }
      case "stream_event":
        // Only the last message is the answer: an earlier one was cut off, or led up to a tool call.
        if (event.event.type === "message_start") answer.restart();
        if (toolsChecked && event.event.delta?.text) answer.push(event.event.delta.text);
        return;
      case "assistant":
        error = event.error;
        return;
      case "rate_limit_event":
        resetsAt = event.rate_limit_info.resetsAt;
        return;
    }
  }

  return (event) => {
    if (event.type !== "result") {
      if (!watch.over) follow(event);
      return;
    }
    watch.end(() => {
      const text = answerOf(event);
      if (text === undefined) return failureOf(event, error, resetsAt);
      if (!toolsChecked) return unsafe("Claude Code did not say which tools it has.");
      return { outcome: "completed", text: answer.finish(text) };
    }, tokensOf(event));
  };
}
