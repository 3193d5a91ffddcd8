import { setMaxListeners } from "node:events";
import { backoffMs } from "../base/backoff.js";
import { systemClock } from "../base/clock.js";
import { parseInput } from "../base/json-body.js";
import { sleep } from "../base/waker.js";
import type { ApiClient } from "../client/api-client.js";
import { isBridgeAway, type OpenBridge, watchAsk, withBridge } from "../client/bridge-session.js";
import { CcdError } from "../protocol/errors.js";
import { type Ask, type AskInput, askRoutes } from "../protocol/local-api/asks.js";
import { askIdOf, dependenciesOf, type GoalPlan, goalPlanSchema, type Subtask } from "./plan.js";
import { checkContexts, checkUnchanged, resultsFor, storedAsks } from "./preflight.js";
import { requestOf, type SubtaskRequest } from "./request.js";
import { type GoalResult, localFailure, overallStatus, type Standing, standingOf, waitingFor } from "./result.js";

export interface GoalOptions {
  plan: GoalPlan;
  /** Must open a new client each time: each is closed after use. */
  bridge: OpenBridge;
  /** Gives the principal id for a subtask's target. A rejection fails that subtask alone. */
  resolvePerson(target: string): Promise<string>;
  /** How long to wait. The asks stay open after it, and a later run collects them. */
  timeoutMs: number;
  /** Ends the wait as the timeout does, and nothing more is sent. */
  signal?: AbortSignal;
  /** Gets the result as it stands, on each change. A subtask with `waiting` is still open. */
  onProgress?(soFar: GoalResult): void;
  /** Added to each ask. */
  askFields?: Partial<AskInput>;
}

const UNSENT = waitingFor("unsent", "Not sent yet.");
const BRIDGE_AWAY = waitingFor("bridge_not_running", "Waiting for this device's bridge to run again.");

class GoalRun {
  readonly #options: GoalOptions;
  readonly #plan: GoalPlan;
  readonly #waitOver: AbortSignal;
  // All by subtask id.
  readonly #principals = new Map<string, string>();
  readonly #standings = new Map<string, Standing>();
  readonly #settled = new Map<string, Promise<void>>();
  #asks = new Map<string, Ask>();

  constructor(options: GoalOptions, waitOver: AbortSignal) {
    this.#options = options;
    this.#plan = options.plan;
    this.#waitOver = waitOver;
  }

  async run(): Promise<GoalResult> {
    await withBridge(this.#options.bridge, (bridge) => this.#prepare(bridge));
    await Promise.all(this.#plan.subtasks.map((subtask) => this.#settle(subtask)));
    return this.#result();
  }

  /** Finds every conflict with an earlier run before anything new is sent. */
  async #prepare(bridge: ApiClient): Promise<void> {
    const plan = this.#plan;
    this.#asks = await storedAsks(bridge, plan);
    await Promise.all(plan.subtasks.map((subtask) => this.#resolve(subtask)));
    for (const subtask of plan.subtasks) {
      const [stored, to] = [this.#asks.get(subtask.id), this.#principals.get(subtask.id)];
      if (!stored || to === undefined) continue;
      const results = resultsFor(plan, subtask, this.#asks);
      await checkUnchanged(bridge, subtask, stored, results && this.#inputOf(subtask, to, requestOf(subtask, results)));
    }
  }

  async #resolve({ id, target }: Subtask): Promise<void> {
    try {
      this.#principals.set(id, await this.#options.resolvePerson(target));
    } catch (error) {
      this.#standings.set(id, localFailure(error, this.#asks.has(id)));
    }
  }

  #inputOf(subtask: Subtask, to: string, { task, context }: SubtaskRequest): AskInput {
    const id = askIdOf(this.#plan, subtask);
    const { project } = subtask;
    return { ...this.#options.askFields, to, task, context, project, clientMessageId: id, correlationId: id };
  }

  #settle(subtask: Subtask): Promise<void> {
    const fail = (error: unknown): void => this.#note(subtask, localFailure(error, this.#asks.has(subtask.id)));
    const settled = this.#settled.get(subtask.id) ?? this.#pursue(subtask).catch(fail);
    this.#settled.set(subtask.id, settled);
    return settled;
  }

  async #pursue(subtask: Subtask): Promise<void> {
    const to = this.#principals.get(subtask.id);
    if (to === undefined) return this.#options.onProgress?.(this.#result());
    await this.#awaitDependencies(subtask);
    const results = resultsFor(this.#plan, subtask, this.#asks);
    if (!results) return;
    const request = requestOf(subtask, results);
    const noteAsk = (ask: Ask): void => {
      this.#asks.set(subtask.id, ask);
      this.#note(subtask, standingOf(ask, request.caveats));
    };
    const ask = this.#asks.get(subtask.id) ?? (await this.#send(subtask, this.#inputOf(subtask, to, request)));
    if (!ask) return;
    noteAsk(ask);
    if (ask.state !== "open") return;
    for await (const update of watchAsk(this.#options.bridge, ask.id, this.#waitOver)) {
      if (update.type === "ask") noteAsk(update.ask);
      if (update.type === "away") this.#note(subtask, BRIDGE_AWAY);
    }
  }

  /** Rejects as soon as one of them has failed. */
  async #awaitDependencies(subtask: Subtask): Promise<void> {
    const needed = dependenciesOf(this.#plan, subtask);
    const noteWait = (): void => {
      const open = needed.map(({ id }) => id).filter((id) => !this.#asks.get(id)?.answer);
      if (open.length === 0 || this.#standings.get(subtask.id)?.status === "failed") return;
      this.#note(subtask, waitingFor("dependency", `Not sent yet. Waiting for ${open.join(", ")}.`));
    };
    noteWait();
    await Promise.all(
      needed.map(async (dependency) => {
        await this.#settle(dependency);
        const failed = this.#standings.get(dependency.id)?.status === "failed";
        if (!failed || this.#asks.get(dependency.id)?.answer) return noteWait();
        throw new CcdError("dependency_failed", `It depends on ${dependency.id}, which failed.`);
      }),
    );
  }

  /** Tries at least once, however short the timeout. Repeating is safe, because the id is stable. */
  async #send(subtask: Subtask, body: AskInput): Promise<Ask | undefined> {
    this.#note(subtask, UNSENT);
    for (let failures = 1; !this.#options.signal?.aborted; failures++) {
      try {
        return await withBridge(this.#options.bridge, (bridge) => bridge.call(askRoutes.create, { body }));
      } catch (error) {
        if (!isBridgeAway(error)) throw error;
      }
      this.#note(subtask, BRIDGE_AWAY);
      await sleep(systemClock, backoffMs(failures), this.#waitOver);
      if (this.#waitOver.aborted) break;
    }
    return undefined;
  }

  #note({ id }: Subtask, standing: Standing): void {
    this.#standings.set(id, standing);
    this.#options.onProgress?.(this.#result());
  }

  #result(): GoalResult {
    const { goalId, objective } = this.#plan;
    const subtasks = this.#plan.subtasks.map((subtask) => {
      const { id, target, expectedOutput } = subtask;
      const correlationId = askIdOf(this.#plan, subtask);
      return { id, target, expectedOutput, correlationId, ...(this.#standings.get(id) ?? UNSENT) };
    });
    return { goalId, objective, status: overallStatus(subtasks), subtasks };
  }
}

/**
 * Asks every subtask, each as soon as its dependencies have answered. The bridge's asks are the only record, so
 * running a plan again collects them. Rejects, having sent nothing, for a faulty or changed plan or without a bridge.
 */
export async function runGoal(options: GoalOptions): Promise<GoalResult> {
  const plan = parseInput(goalPlanSchema, options.plan);
  checkContexts(plan);
  const timeUp = new AbortController();
  const cancelTimer = systemClock.after(options.timeoutMs, () => timeUp.abort());
  const waitOver = AbortSignal.any([timeUp.signal, options.signal ?? timeUp.signal]);
  // Every subtask listens to it, more than once.
  setMaxListeners(0, waitOver);
  try {
    return await new GoalRun({ ...options, plan }, waitOver).run();
  } finally {
    cancelTimer();
  }
}
