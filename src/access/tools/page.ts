import * as z from "zod";
import { ACCESS_LIMITS } from "../limits.js";
import type { Entry } from "../view/walk.js";

const MAX_NOTES = 10;

export const offsetField = z.int().min(0).default(0).describe("How many results to skip, as the last page said.");

/** One page of a result that is a list of lines. */
export class Page {
  readonly #offset: number;
  readonly #maxLines: number;
  readonly #lines: string[] = [];
  readonly #notes: string[] = [];
  #skipped = 0;
  #length = 0;
  #isFull = false;

  constructor(offset: number, maxLines = Infinity) {
    this.#offset = offset;
    this.#maxLines = maxLines;
  }

  /** `line` is called only for a result that is not skipped. */
  add(line: () => string): "stop" | undefined {
    if (this.#skipped++ < this.#offset) return undefined;
    this.#isFull = this.#lines.length >= this.#maxLines || this.#length >= ACCESS_LIMITS.pageLength;
    if (this.#isFull) return "stop";
    const text = line();
    this.#lines.push(text);
    this.#length += text.length + 1;
    return undefined;
  }

  /** Says what was left out, where silence would mislead and the name is no secret. */
  noteGap(path: string, why: Entry["hidden"]): void {
    if (!why || !["ignore_file_unusable", "too_large"].includes(why.code) || this.#notes.length > MAX_NOTES) return;
    this.#notes.push(this.#notes.length < MAX_NOTES ? `[Left out ${path}: ${why.message}]` : "[More was left out.]");
  }

  render(whenEmpty: string): string {
    const more = `[There is more. Call again with {"offset":${this.#offset + this.#lines.length}}, or narrow the path.]`;
    return [this.#lines.join("\n") || whenEmpty, ...this.#notes, ...(this.#isFull ? [more] : [])].join("\n");
  }
}
