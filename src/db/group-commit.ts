import type { Kysely } from "kysely";
import type { Transaction } from "./database.js";
import type { Notifier } from "./notifier.js";
import type { SqliteConnection } from "./sqlite-connection.js";

interface Job<Tables> {
  /** Resolves to what settles the caller once the batch is on disk. */
  run(tx: Transaction<Tables>): Promise<() => void>;
  reject(error: unknown): void;
}

/** Bounds how long one batch keeps the event loop from other work. */
const LARGEST_BATCH = 256;

/** Writes that arrive together share one transaction and one fsync. A savepoint around each keeps its failure its own. */
export class GroupCommit<Tables> {
  readonly #sqlite: SqliteConnection;
  readonly #sql: Kysely<Tables>;
  readonly #notifier: Notifier;
  readonly #queue: Job<Tables>[] = [];
  #draining: Promise<void> | undefined;

  constructor(sqlite: SqliteConnection, sql: Kysely<Tables>, notifier: Notifier) {
    this.#sqlite = sqlite;
    this.#sql = sql;
    this.#notifier = notifier;
  }

  write<T>(work: (tx: Transaction<Tables>) => Promise<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      this.#queue.push({ run: (tx) => work(tx).then((result) => () => resolve(result)), reject });
      this.#draining ??= this.#drain();
    });
  }

  async idle(): Promise<void> {
    while (this.#draining) await this.#draining;
  }

  async #drain(): Promise<void> {
    while (this.#queue.length > 0) {
      // Every request that is already readable joins the batch.
      await new Promise(setImmediate);
      await this.#commit(this.#queue.splice(0, LARGEST_BATCH));
    }
    this.#draining = undefined;
  }

  async #commit(batch: Job<Tables>[]): Promise<void> {
    const effects: (() => void)[] = [];
    try {
      this.#sqlite.exec("BEGIN IMMEDIATE");
      for (const job of batch) effects.push(...(await this.#runInSavepoint(job)));
      this.#sqlite.exec("COMMIT");
    } catch (error) {
      for (const job of batch) job.reject(error);
      if (this.#sqlite.isTransaction) this.#sqlite.exec("ROLLBACK");
      return;
    }
    // Each on its own, so that one faulty listener cannot leave the other callers waiting.
    for (const effect of effects) queueMicrotask(effect);
  }

  async #runInSavepoint(job: Job<Tables>): Promise<(() => void)[]> {
    const effects: (() => void)[] = [];
    this.#sqlite.exec("SAVEPOINT job");
    try {
      const settle = await job.run({
        sql: this.#sql,
        afterCommit: (callback) => effects.push(callback),
        notify: (topic, message) => effects.push(() => this.#notifier.publish(topic, message)),
      });
      this.#sqlite.exec("RELEASE job");
      return [...effects, settle];
    } catch (error) {
      // On a full disk SQLite rolls the whole transaction back, and the batch is lost with it.
      if (!this.#sqlite.isTransaction) throw error;
      this.#sqlite.exec("ROLLBACK TO job; RELEASE job");
      // A refusal may rest on an earlier write of this batch, so it too waits for the commit.
      return [() => job.reject(error)];
    }
  }
}
