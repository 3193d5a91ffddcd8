import * as z from "zod";
import { MINUTE } from "../base/clock.js";
import { parseInput } from "../base/json-body.js";
import type { BridgeOptions } from "./options.js";
import { adapterLabel } from "./turns/ending.js";

export interface Limits {
  sessions: number;
  turnTimeoutMs: number;
  approvalTimeoutMs?: number;
  /** For each peer. 0 is no limit. */
  turnsPerHour: number;
  tokensPerDay: number;
  retentionDays: number;
}

export function limitsOf(options: BridgeOptions): Limits {
  const spendsQuota = adapterLabel(options.adapter) === undefined;
  const quota = (fallback: number): z.ZodDefault<z.ZodInt> =>
    z
      .int()
      .min(0)
      .default(spendsQuota ? fallback : 0);
  const schema = z.object({
    sessions: z.int().min(1).default(4),
    turnTimeoutMs: z
      .number()
      .positive()
      .default(10 * MINUTE),
    approvalTimeoutMs: z.number().positive().optional(),
    turnsPerHour: quota(60),
    tokensPerDay: quota(5_000_000),
    // The quotas count the turns of the last day.
    retentionDays: z.int().min(2).default(90),
  });
  return parseInput(schema, options);
}
