import type { Kysely } from "kysely";
import type { Clock } from "../base/clock.js";
import type { Log } from "../base/log.js";
import type { Database, Transaction } from "../db/database.js";
import type { Notifier } from "../db/notifier.js";
import { messageOf } from "../protocol/errors.js";
import { RateLimit } from "./rate-limit.js";
import type { Settings } from "./settings.js";
import type { Tables } from "./store/tables.js";

/** What a rule that only reads needs. */
export interface View {
  readonly sql: Kysely<Tables>;
  readonly now: number;
  readonly settings: Settings;
}

/** What a rule that writes needs. Rules are functions of one of these and a caller, so that any front end can call them. */
export interface Tx extends View, Transaction<Tables> {}

/** A person, however they proved it. */
export interface Person {
  principalId: string;
}

/** A person on one of their devices. */
export interface Caller extends Person {
  deviceId: string;
}

/** The database, the time and the settings, as the rules see them. */
export class Plane {
  readonly #database: Database<Tables>;
  readonly #log: Log;
  readonly clock: Clock;
  readonly settings: Settings;
  readonly notifier: Notifier;
  readonly limits: Record<"wrongCodes" | "unknownTokens" | "deviceRequests", RateLimit>;

  constructor(database: Database<Tables>, clock: Clock, log: Log, settings: Settings) {
    this.#database = database;
    this.#log = log;
    this.clock = clock;
    this.settings = settings;
    this.notifier = database.notifier;
    this.limits = {
      wrongCodes: new RateLimit(clock, 10, "wrong codes"),
      unknownTokens: new RateLimit(clock, 60, "unknown tokens"),
      deviceRequests: new RateLimit(clock, 60, "device requests"),
    };
  }

  view(): View {
    return { sql: this.#database.read, now: this.clock.now(), settings: this.settings };
  }

  write<T>(rule: (tx: Tx) => Promise<T>): Promise<T> {
    return this.#database.write((tx) => rule({ ...tx, now: this.clock.now(), settings: this.settings }));
  }

  readonly report = (error: unknown): void => this.#log.warn(`Internal error: ${messageOf(error)}`);
}
