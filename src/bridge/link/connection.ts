import { EventEmitter, once } from "node:events";
import type { Registration } from "../spool/tables.js";

export interface Route extends Omit<Registration, "cursor"> {
  /** The server speaks the turn extensions. */
  extended: boolean;
  maxPayloadBytes: number;
}

export interface Problem {
  code: string;
  text: string;
}

/** Whether the bridge is registered and hears its events. Work waits here, so an outage uses up no attempts. */
export class Connection {
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #route: Route | undefined;
  #online = false;
  #problem: Problem | undefined;

  /** The last registration of this run. It outlasts an outage. */
  get route(): Route | undefined {
    return this.#route;
  }

  get online(): boolean {
    return this.#online;
  }

  get problem(): Problem | undefined {
    return this.#problem;
  }

  up(route: Route): void {
    this.#route = route;
    this.#online = true;
    this.#problem = undefined;
    this.#changes.emit("change");
  }

  down(problem: Problem): void {
    this.#online = false;
    this.#problem = problem;
    this.#changes.emit("change");
  }

  /** Returns a function that unsubscribes. */
  onChange(listener: () => void): () => void {
    this.#changes.on("change", listener);
    return () => this.#changes.off("change", listener);
  }

  /** Rejects on abort. */
  async whenOnline(signal: AbortSignal): Promise<Route> {
    signal.throwIfAborted();
    while (!this.#online || !this.#route) await once(this.#changes, "change", { signal });
    return this.#route;
  }
}
