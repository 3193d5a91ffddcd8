import type { ServerResponse } from "node:http";
import type { Notifier } from "../db/notifier.js";
import { TOPIC } from "./topics.js";

/** Streams and long polls. Each ends when its client leaves, its device is cut off or the server closes. */
export class HeldRequests {
  readonly #notifier: Notifier;
  readonly #releases = new Set<() => void>();
  #closed = false;

  constructor(notifier: Notifier) {
    this.#notifier = notifier;
  }

  hold(response: ServerResponse, deviceId: string): AbortSignal {
    if (this.#closed || response.closed) return AbortSignal.abort();
    const controller = new AbortController();
    const release = (): void => {
      this.#releases.delete(release);
      unsubscribe();
      controller.abort();
    };
    const unsubscribe = this.#notifier.subscribe(TOPIC.deviceCutOff(deviceId), release);
    this.#releases.add(release);
    response.once("close", release);
    return controller.signal;
  }

  close(): void {
    this.#closed = true;
    for (const release of this.#releases) release();
  }
}
