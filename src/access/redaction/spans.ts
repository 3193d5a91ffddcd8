export const REDACTION_MARKER = "[REDACTED-SECRET]";

/** The characters from `start` up to, but not including, `end`. */
export interface Span {
  start: number;
  end: number;
}

/** In order, with those that touch joined. */
export function mergeSpans(spans: readonly Span[]): Span[] {
  const merged: Span[] = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  return merged;
}

export function replaceSpans(text: string, spans: readonly Span[], replacement: (old: string) => string): string {
  let result = "";
  let position = 0;
  for (const { start, end } of spans) {
    result += text.slice(position, start) + replacement(text.slice(start, end));
    position = end;
  }
  return result + text.slice(position);
}

/** A marker for each line of each secret, so that line numbers stay true. */
export function maskLines(text: string, secrets: readonly Span[]): string {
  return replaceSpans(text, secrets, (secret) => secret.replace(/[^\r\n]+/g, REDACTION_MARKER));
}

/** Where `needle` occurs between the secrets. What a secret holds has no bearing on the result. */
export function visibleMatches(text: string, secrets: readonly Span[], needle: string): Span[] {
  const matches: Span[] = [];
  let from = 0;
  for (const { start, end } of [...secrets, { start: text.length, end: text.length }]) {
    const part = text.slice(from, start);
    for (let at = part.indexOf(needle); at !== -1; at = part.indexOf(needle, at + needle.length)) {
      matches.push({ start: from + at, end: from + at + needle.length });
    }
    from = end;
  }
  return matches;
}
