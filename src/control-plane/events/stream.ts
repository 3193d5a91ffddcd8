import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { SECOND } from "../../base/clock.js";
import { openEventStream } from "../../base/event-stream.js";
import { Waker } from "../../base/waker.js";
import type { Plane } from "../plane.js";
import type { EndpointRow } from "../store/tables.js";
import { TOPIC } from "../topics.js";
import { eventFrame } from "./frame.js";
import { readPage } from "./page.js";

const PING_INTERVAL = 15 * SECOND;
/** About what a stalled reader can keep in memory: one page of stored events, or this much of passing ones. */
const BUFFER_BYTES = 512 * 1024;
const MOST_WAITING_FRAMES = 64;

/** One reader's Server-Sent Events: the stored ones after its cursor, and passing ones in their place between them. */
export class EventStream {
  readonly #plane: Plane;
  readonly #endpoint: EndpointRow;
  readonly #response: ServerResponse;
  #written: number;
  /** The newest stored event that the notifier has told of. */
  #announced = 0;
  #behind = true;
  /** Passing events, each waiting for the stored event that came before it. */
  #waiting: { after: number; frame: string }[] = [];

  constructor(plane: Plane, endpoint: EndpointRow, response: ServerResponse, cursor: number) {
    this.#plane = plane;
    this.#endpoint = endpoint;
    this.#response = response;
    this.#written = cursor;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { notifier, clock } = this.#plane;
    const { id, wantsTurnEvents } = this.#endpoint;
    const waker = new Waker(clock);
    const subscriptions = [
      notifier.subscribe(TOPIC.storedEvent(id), (cursor) => {
        this.#announced = Math.max(this.#announced, Number(cursor));
        waker.wake();
      }),
    ];
    if (wantsTurnEvents) subscriptions.push(notifier.subscribe(TOPIC.passingEvent(id), (frame) => this.#pass(frame)));
    try {
      openEventStream(this.#response).write(":ping\n\n");
      while (!signal.aborted) {
        await this.#writeStored(signal);
        while (!(await waker.wait(signal, PING_INTERVAL)) && !signal.aborted) this.#response.write(":ping\n\n");
      }
    } catch (error) {
      if (!signal.aborted) this.#plane.report(error);
    } finally {
      for (const unsubscribe of subscriptions) unsubscribe();
      // A stalled reader would never take the end of the stream.
      if (this.#response.writableNeedDrain) this.#response.destroy();
      else this.#response.end();
    }
  }

  #pass(frame: string): void {
    if (this.#behind || this.#response.writableLength > BUFFER_BYTES) return;
    if (this.#written >= this.#announced) this.#response.write(frame);
    else if (this.#waiting.length < MOST_WAITING_FRAMES) this.#waiting.push({ after: this.#announced, frame });
  }

  async #writeStored(signal: AbortSignal): Promise<void> {
    do {
      if (this.#response.writableNeedDrain) await once(this.#response, "drain", { signal });
      const page = await readPage(this.#plane, this.#endpoint.id, this.#written, BUFFER_BYTES);
      if (signal.aborted) return;
      let text = "";
      for (const event of page.events) {
        text += eventFrame(event) + this.#takeWaiting(event.cursor);
        this.#written = event.cursor;
      }
      if (text) this.#response.write(text);
      page.markSent();
      this.#behind = page.full;
    } while (this.#behind);
  }

  #takeWaiting(cursor: number): string {
    const due = this.#waiting.filter(({ after }) => after <= cursor);
    this.#waiting = this.#waiting.slice(due.length);
    return due.map(({ frame }) => frame).join("");
  }
}
