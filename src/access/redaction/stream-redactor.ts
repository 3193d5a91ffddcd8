import { NAME_HINT } from "./assignments.js";
import { keyBlocks } from "./private-keys.js";
import { findSecretsNow, loadSecretlint, redact, withMarkers } from "./redact.js";

/** What can make a later word of its line a secret: an assignment, a name that may yet become one, a key's header. */
const OPENS_SECRET = new RegExp(
  `(?:${NAME_HINT.source})\\S{0,80}[ \\t]*(?:[:=]|\\?=|$)|(?:bearer|basic) $|-----BEGIN`,
  "i",
);
/** Past this, held text is looked at again only after it has grown by a share, which keeps the work linear. */
const SHORT_HOLD = 512;
/** In `key key key …` each word holds back the one before it. Past this many, all of the text waits. */
const MAX_RETREATS = 8;

function wordStart(text: string, index: number): number {
  let start = index;
  while (start > 0 && !/\s/.test(text.charAt(start - 1))) start--;
  return start;
}

/** The longest start of `text` whose secrets are the same whatever follows, and that says nothing of what follows. */
function settledLength(text: string): number {
  const blocks = keyBlocks(text);
  let cut = wordStart(text, text.length);
  for (let retreats = 0; cut > 0 && retreats < MAX_RETREATS; retreats++) {
    const lineStart = text.lastIndexOf("\n", cut - 1) + 1;
    const opener = text.slice(lineStart, cut).search(OPENS_SECRET);
    let held = opener === -1 ? cut : lineStart + opener;
    for (let block = blocks.at(-1); block && (!block.settled || block.end > held); block = blocks.at(-1)) {
      held = Math.min(held, block.start);
      blocks.pop();
    }
    if (held === cut) return cut;
    cut = wordStart(text, held);
  }
  return 0;
}

/** Redacts a text that arrives in pieces. Joined, what it gives equals `redact` of the whole. */
export class StreamRedactor {
  /** Secrets removed since the last reset. */
  count = 0;
  #held = "";
  #nextLook = 0;

  /** The text that is now safe to send, which is often empty. */
  push(delta: string): string {
    this.#held += delta;
    if (this.#held.length < this.#nextLook) return "";
    const settled = this.#held.slice(0, settledLength(this.#held));
    const secrets = settled === "" ? [] : findSecretsNow(settled);
    // The text waits for the rules. Should they fail to load, `flush` reports it.
    if (secrets) this.#held = this.#held.slice(settled.length);
    else loadSecretlint().catch(() => {});
    this.#nextLook = this.#held.length > SHORT_HOLD ? this.#held.length * 1.125 : 0;
    if (!secrets) return "";
    this.count += secrets.length;
    return withMarkers(settled, secrets).text;
  }

  /** The rest, once the text is complete. Skip it for a turn that was cut short: half a secret may not be recognised. */
  async flush(): Promise<string> {
    const held = this.#held;
    this.#held = "";
    this.#nextLook = 0;
    const { text, count } = await redact(held);
    this.count += count;
    return text;
  }

  /** Drops what is held, because the text starts again. */
  reset(): void {
    this.#held = "";
    this.#nextLook = 0;
    this.count = 0;
  }
}
