import type { Turn, TurnResult } from "../adapter.js";
import { AnswerStream } from "../answer-stream.js";
import { failedWith, resultOf } from "../failure.js";
import { TurnWatch } from "../turn-watch.js";
import { failureOf, type Notification } from "./notifications.js";

/** Items that mean that one of Codex's own tools is at work. */
const OWN_TOOLS = /^(commandExecution|fileChange|mcpToolCall|collabAgent|subAgent|webSearch|image|hookPrompt)/;
/** Codex would retry a refused login for much longer. One retry lets it refresh a token. */
const MOST_LOGIN_REFUSALS = 2;

interface Thread {
  id: string;
  email: string | undefined;
  interrupt(turnId: string): void;
  kill(): void;
}

/** Follows the notifications of one turn. */
export class RunningTurn {
  readonly turn: Turn;
  readonly watch: TurnWatch;
  readonly #thread: Thread;
  readonly #answer: AnswerStream;
  #codexTurnId: string | undefined;
  #text: string | undefined;
  #loginRefusals = 0;
  #tokensBefore: number | undefined;
  #tokens: number | undefined;

  constructor(turn: Turn, thread: Thread) {
    this.turn = turn;
    this.#thread = thread;
    this.#answer = new AnswerStream(turn, thread.email);
    this.watch = new TurnWatch(turn.signal, { interrupt: () => this.#interrupt(), kill: thread.kill });
  }

  read(notification: Notification): void {
    try {
      this.#account(notification);
      if (!this.watch.over) this.#follow(notification);
    } catch (error) {
      if (notification.method === "turn/completed") this.watch.end(() => resultOf(error));
      else this.watch.stop(resultOf(error));
    }
  }

  #interrupt(): void {
    if (this.#codexTurnId !== undefined) this.#thread.interrupt(this.#codexTurnId);
  }

  /** What counts even after we have stopped the turn. */
  #account({ method, params }: Notification): void {
    if (method === "turn/started") {
      this.#codexTurnId = params.turn.id;
      if (this.watch.over) this.#interrupt();
      this.turn.onAccepted(this.#thread.id);
    } else if (method === "thread/tokenUsage/updated" && params.turnId === this.#codexTurnId) {
      const { total, last } = params.tokenUsage;
      this.#tokensBefore ??= total.totalTokens - last.totalTokens;
      this.#tokens = total.totalTokens - this.#tokensBefore;
    } else if (method === "turn/completed") {
      const { status, error } = params.turn;
      const ended = (): TurnResult =>
        status === "completed"
          ? { outcome: "completed", text: this.#answer.finish(this.#text ?? "") }
          : failureOf(error ?? { message: `The turn ended as ${status}.` });
      this.watch.end(ended, this.#tokens);
    }
  }

  #follow({ method, params }: Notification): void {
    if (method === "item/agentMessage/delta") {
      this.#answer.push(params.delta);
    } else if (method === "item/started") {
      // Only the last message is the answer: an earlier one was cut off, or led up to a tool call.
      if (params.item.type === "agentMessage") this.#answer.restart();
      if (OWN_TOOLS.test(params.item.type)) {
        const detail = `Codex began to use a tool of its own (${params.item.type}).`;
        this.watch.stop({ outcome: "failed", reason: "runtime_unsafe", detail, next: "Update ccd." });
      }
    } else if (method === "item/completed" && params.item.type === "agentMessage") {
      this.#text = params.item.text;
    } else if (method === "error" && params.willRetry) {
      const result = failureOf(params.error);
      if (failedWith(result, "runtime_logged_out")) this.#loginRefusals += 1;
      if (this.#loginRefusals >= MOST_LOGIN_REFUSALS) this.watch.stop(result);
    }
  }
}
