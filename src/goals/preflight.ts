import type { ApiClient } from "../client/api-client.js";
import { CcdError, hasCode } from "../protocol/errors.js";
import { type Ask, type AskInput, askRoutes } from "../protocol/local-api/asks.js";
import { askIdOf, dependenciesOf, type GoalPlan, type Subtask } from "./plan.js";
import { type DependencyResult, requestOf } from "./request.js";

/** Refuses a plan with a capsule that could never be sent. */
export function checkContexts(plan: GoalPlan): void {
  for (const [index, subtask] of plan.subtasks.entries()) {
    if (subtask.contextFile !== undefined) {
      throw new CcdError(
        "invalid_request",
        `subtasks.${index}.contextFile: no file is read here; give context instead`,
      );
    }
    try {
      requestOf(
        subtask,
        dependenciesOf(plan, subtask).map(({ id }) => ({ id, answer: { text: "" } })),
      );
    } catch (error) {
      if (!(error instanceof CcdError)) throw error;
      throw new CcdError(error.code, `Subtask ${subtask.id}: ${error.message}`, { status: 400, next: error.next });
    }
  }
}

/** The asks that earlier runs made, by subtask id. */
export async function storedAsks(bridge: ApiClient, plan: GoalPlan): Promise<Map<string, Ask>> {
  const asks = new Map<string, Ask>();
  for (const subtask of plan.subtasks) {
    try {
      asks.set(subtask.id, await bridge.call(askRoutes.get, { params: { id: askIdOf(plan, subtask) } }));
    } catch (error) {
      if (!hasCode(error, "not_found")) throw error;
    }
  }
  return asks;
}

/** Undefined until every dependency has its answer. */
export function resultsFor(plan: GoalPlan, subtask: Subtask, asks: Map<string, Ask>): DependencyResult[] | undefined {
  const needed = dependenciesOf(plan, subtask);
  const results = needed.flatMap(({ id }) => {
    const answer = asks.get(id)?.answer;
    return answer ? [{ id, answer }] : [];
  });
  return results.length === needed.length ? results : undefined;
}

/** Repeats a stored ask, which sends nothing: the bridge returns it, or says that the id names another. */
export async function checkUnchanged(
  bridge: ApiClient,
  subtask: Subtask,
  stored: Ask,
  body: AskInput | undefined,
): Promise<void> {
  const changed = (what: string): CcdError =>
    new CcdError("client_message_id_conflict", `Subtask ${subtask.id} was already asked with another ${what}.`, {
      next: "Nothing new was sent. Undo the change, or give the subtask a new id.",
    });
  if (!body) throw changed("dependsOn");
  if (body.to !== stored.peer) throw changed("target");
  if (body.task !== stored.task) throw changed("task or expectedOutput");
  await bridge.call(askRoutes.create, { body }).catch((error: unknown) => {
    throw hasCode(error, "client_message_id_conflict") ? changed("project, context or dependsOn") : error;
  });
}
