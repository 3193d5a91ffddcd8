import { DAY, HOUR, iso } from "../../base/clock.js";
import type { Usage } from "../../protocol/local-api/oversight.js";
import type { BridgeContext } from "../context.js";
import type { SpoolTx } from "../spool/tables.js";
import { failed } from "../turns/ending.js";
import type { TurnEnding } from "../turns/store.js";

/** Over sliding windows, for all of a person's devices together. */
async function spending(
  sql: SpoolTx["sql"],
  now: number,
  peer?: string,
): Promise<(Usage["peers"][number] & { hourStart: number | null })[]> {
  return sql
    .selectFrom("turns")
    .where("started_at", ">", now - DAY)
    .where((where) => where.and({ peer_principal: peer }))
    .groupBy("peer_principal")
    .select(({ fn, lit }) => [
      "peer_principal as peer",
      fn
        .countAll<number>()
        .filterWhere("started_at", ">", now - HOUR)
        .as("turnsLastHour"),
      fn
        .min<number | null>("started_at")
        .filterWhere("started_at", ">", now - HOUR)
        .as("hourStart"),
      fn.countAll<number>().as("turnsLastDay"),
      fn.coalesce(fn.sum<number | null>("tokens"), lit(0)).as("tokensLastDay"),
    ])
    .execute();
}

/** How a turn ends when its asker has spent their share of the owner's quota. */
export async function refuseOverLimit(
  context: BridgeContext,
  tx: SpoolTx,
  peer: string,
): Promise<TurnEnding | undefined> {
  const { turnsPerHour, tokensPerDay } = context.limits;
  if (!turnsPerHour && !tokensPerDay) return undefined;
  const now = context.clock.now();
  const [spent] = await spending(tx.sql, now, peer);
  if (spent && turnsPerHour && spent.turnsLastHour >= turnsPerHour) {
    const text = `The owner allows you ${turnsPerHour} turns an hour. Ask again after ${iso((spent.hourStart ?? now) + HOUR)}.`;
    return failed(context, "turn_limit_reached", text);
  }
  if (spent && tokensPerDay && spent.tokensLastDay >= tokensPerDay) {
    const text = `The owner allows you ${tokensPerDay} tokens in 24 hours, and your asks have used ${spent.tokensLastDay}.`;
    return failed(context, "token_limit_reached", text);
  }
  return undefined;
}

export async function usageReport({ spool, clock, limits }: BridgeContext): Promise<Usage> {
  const peers = await spending(spool.read, clock.now());
  return {
    limits: { turnsPerHour: limits.turnsPerHour || undefined, tokensPerDay: limits.tokensPerDay || undefined },
    peers: peers.map(({ hourStart: _, ...peer }) => peer),
  };
}
