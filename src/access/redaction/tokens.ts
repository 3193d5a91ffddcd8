import type { Span } from "./spans.js";

/** What secretlint lacks or places wrongly. Group 1 is the secret. Only the last pattern reaches past one word. */
const PATTERNS = [
  /\b((?:AKIA|ASIA)[A-Z0-9]{16})\b/dg,
  /\b([sr]k_(?:live|test)_\w{16,}|whsec_\w{24,}|AIza[\w-]{35}|ya29\.[\w-]{30,}|pypi-AgE[\w-]{40,})/dg,
  /\b(sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|gh[pousr]_\w{30,}|AGE-SECRET-KEY-1\w{50,})/dg,
  /(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})/dg,
  /:\/\/[^\s:/@]{0,200}:(?![$<{*[])([^\s/]{3,200})@[\w[]/dg,
  /:\/\/([^\s:/@]{8,200}):x-oauth-basic@/dg,
  /<(?:password|passphrase|secret|token|apikey)>(?![$[])([^\s<]{4,200})<\//dgi,
  /\b(?:Bearer|Basic) (?=[\w.~+/-]{0,60}[\d=])([\w.~+/-]{12,}=*)/dg,
];

export function tokenSecrets(text: string): Span[] {
  return PATTERNS.flatMap((pattern) =>
    [...text.matchAll(pattern)].flatMap(({ indices }) =>
      indices?.[1] ? { start: indices[1][0], end: indices[1][1] } : [],
    ),
  );
}
