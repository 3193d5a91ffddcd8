import { existsSync } from "node:fs";
import { systemClock } from "../base/clock.js";
import { parseInput } from "../base/json-body.js";
import { silentLog } from "../base/log.js";
import { CcdError } from "../protocol/errors.js";
import { type InviteInput, inviteInputSchema, type Link } from "../protocol/identity.js";
import { inviteInto } from "./enrolment/invites.js";
import { Plane } from "./plane.js";
import { DEFAULT_SETTINGS, parsePublicUrl } from "./settings.js";
import { openStore } from "./store/open-store.js";
import { defaultTeam, ensureTeam } from "./teams/teams.js";

/** Makes an invite straight in the database file, with or without a server running on it. A new `team` is created. */
export async function inviteOffline(options: InviteInput & { db: string; publicUrl: string }): Promise<Link> {
  const input = parseInput(inviteInputSchema, options);
  const settings = { ...DEFAULT_SETTINGS, publicUrl: parsePublicUrl(options.publicUrl) };
  if (!existsSync(options.db)) {
    throw new CcdError("not_found", `There is no database at ${options.db}.`, {
      next: "Name the file that `ccd serve` uses.",
    });
  }
  const database = await openStore(options.db);
  try {
    return await new Plane(database, systemClock, silentLog, settings).write(async (tx) =>
      inviteInto(tx, await (input.team ? ensureTeam(tx, input.team) : defaultTeam(tx)), input),
    );
  } finally {
    await database.close();
  }
}
