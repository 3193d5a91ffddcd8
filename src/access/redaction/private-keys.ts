import type { Span } from "./spans.js";

const HEADER = /-----BEGIN[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----/g;
const FOOTER = /-----END[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----/g;
const KEY_MATERIAL = /[A-Za-z0-9+/]{24}/;
/** How far after a header the key must start. Without one, the header is only mentioned, as in a parser. */
const LEAD_LENGTH = 400;
const BASE64_RUN = /[A-Za-z0-9+/=]+/g;

export interface KeyBlock extends Span {
  isKey: boolean;
  /** False while more text could change the other fields. */
  settled: boolean;
}

/** The end of a key that has no footer: its last full line, and the short one that may follow. */
function endOfMaterial(text: string, from: number): number {
  let end = from;
  let afterFullLine = false;
  BASE64_RUN.lastIndex = from;
  for (let run = BASE64_RUN.exec(text); run && run.index - end <= LEAD_LENGTH; run = BASE64_RUN.exec(text)) {
    const isFullLine = run[0].length >= 24;
    if (isFullLine || afterFullLine) end = BASE64_RUN.lastIndex;
    afterFullLine = isFullLine;
  }
  return end;
}

/** Each private key header with what belongs to it, however its lines are quoted, indented or escaped. */
export function keyBlocks(text: string): KeyBlock[] {
  const blocks: KeyBlock[] = [];
  let footer: Span = { start: -1, end: -1 };
  HEADER.lastIndex = 0;
  for (let header = HEADER.exec(text); header; header = HEADER.exec(text)) {
    const from = HEADER.lastIndex;
    if (footer.start < from) {
      FOOTER.lastIndex = from;
      const found = FOOTER.exec(text);
      footer = found ? { start: found.index, end: FOOTER.lastIndex } : { start: Infinity, end: Infinity };
    }
    const closed = footer.end !== Infinity;
    if (KEY_MATERIAL.test(text.slice(from, Math.min(from + LEAD_LENGTH, footer.start)))) {
      HEADER.lastIndex = closed ? footer.end : endOfMaterial(text, from);
      blocks.push({ start: header.index, end: HEADER.lastIndex, isKey: true, settled: closed });
    } else {
      blocks.push({
        start: header.index,
        end: from,
        isKey: false,
        settled: closed || text.length >= from + LEAD_LENGTH,
      });
    }
  }
  return blocks;
}
