/** Clients cut or refuse a long result, so one result holds this many characters of answers or cards. */
export const PAGE_LENGTH = 16_000;

export interface Page {
  text: string;
  /** Absent on the last page. */
  nextOffset?: number;
}

export function pageOf(whole: string, offset: number, length: number): Page {
  const text = whole.slice(offset, offset + length);
  if (offset + length >= whole.length) return { text };
  const withWholeCharacters = text.replace(/[\ud800-\udbff]$/, "");
  return { text: withWholeCharacters, nextOffset: offset + withWholeCharacters.length };
}

export function excerptOf(whole: string, length: number): string {
  const { text, nextOffset } = pageOf(whole, 0, length);
  return nextOffset === undefined ? text : `${text}…`;
}
