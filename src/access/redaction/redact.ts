import { assignedSecrets } from "./assignments.js";
import { keyBlocks } from "./private-keys.js";
import { mergeSpans, REDACTION_MARKER, replaceSpans, type Span } from "./spans.js";
import { tokenSecrets } from "./tokens.js";

export interface Redacted {
  text: string;
  count: number;
}

/** Whatever a secretlint rule matches holds one of these: a long token, a URL with a login, or a short token's prefix. */
const MAY_HOLD_TOKEN = /[\w+/=-]{20}|:\/\/[^\s/]{0,600}@|hooks\.slack|xox[a-z]-|xapp-|SG\./i;

let secretlint: ((text: string) => Span[]) | undefined;

export async function loadSecretlint(): Promise<void> {
  secretlint ??= (await import("./secretlint.js")).secretlintSecrets;
}

/** The secrets in order, or undefined when the text needs secretlint and that is not loaded yet. */
export function findSecretsNow(text: string): Span[] | undefined {
  // In a string literal a token can follow `\n`, whose letter would hide where it starts.
  const unescaped = text.replace(/\\[nrt]/g, "\\ ");
  const views = unescaped === text ? [text] : [text, unescaped];
  const needsSecretlint = MAY_HOLD_TOKEN.test(text);
  if (needsSecretlint && !secretlint) return undefined;
  return mergeSpans([
    ...keyBlocks(text).filter(({ isKey }) => isKey),
    ...assignedSecrets(text),
    ...views.flatMap(tokenSecrets),
    ...(needsSecretlint && secretlint ? views.flatMap(secretlint) : []),
  ]);
}

export async function findSecrets(text: string): Promise<Span[]> {
  const secrets = findSecretsNow(text);
  if (secrets) return secrets;
  await loadSecretlint();
  return findSecrets(text);
}

export function withMarkers(text: string, secrets: readonly Span[]): Redacted {
  return { text: replaceSpans(text, secrets, () => REDACTION_MARKER), count: secrets.length };
}

export async function redact(text: string): Promise<Redacted> {
  return withMarkers(text, await findSecrets(text));
}
