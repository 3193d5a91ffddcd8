import { REDACTION_MARKER, type Span } from "./spans.js";

/** Every name that `strengthOf` accepts holds one of these. */
export const NAME_HINT = /pass|pwd|secret|token|key|credential|auth/i;

const ASSIGNMENT =
  /(?<![\w.-])([\w.-]{3,70})[\\"'`*\]]{0,4}([ \t]*(?::[ \t]?[\w&]{2,12}[ \t]=|=>|:=|\?=|=|:)(?![=:])\*{0,2}[ \t]*)/g;
const QUOTED = /\\"((?:(?!\\")[^\r\n])*)|(?:[bru@]?)(["'`])((?:\\[^\r\n]|(?!\2)[^\r\n])*)/y;
const BARE_START = /\S{1,200}/y;
const BARE = /\S+/y;
const LINE_END = /[ \t]{0,80}(?:[\r\n#]|$)/y;

const STRONG =
  "pass(?:word|wd|phrase)|_(?:pass|pwd)|secret|(?:api|access|private|secret|signing|encryption|master|account)_?key";
const WEAK = "token|credentials?|_auth|_key|^pass|^pwd";
const STRONG_NAME = new RegExp(`(?:${STRONG})(?:_base|_?\\d+)?$`);
const WEAK_NAME = new RegExp(`(?:${WEAK})$|(?:${STRONG})_`);
const HARMLESS_NAME =
  /(?:public|primary|foreign|cache|sort)_key$|_(?:file|path|dir|url|uri|name|id|arn|regex|pattern)$/;
const STRONG_PREFIX = new RegExp(`(?:${STRONG}|token)_(?:prod|production|staging|dev|test|live|old|new|value)$`);

const PLACEHOLDER =
  /^(?:\$\{|\$\(|\$[A-Za-z_]+$|\$[A-Z_][A-Z_\d]*$|\{\{|\{\w*\}$|<[^>]*(?:>|$)|%\w+%$|%s$|\.\.\.|…|(.)\1*$)/;
const NAMES_ITSELF = /^\D*(?:password|passwd|secret|token|key)\D*$/i;
const CODE_WORD =
  /^(?:0x[\da-f]{1,4}|true|false|null|nil|none|undefined|string|number|boolean|bool|unknown|text|bytes|buffer|uint8array|await|async|function|lambda|typeof|required|optional|value|input|yield|void|never|object)$/i;
const CALL_OR_INDEX = /^[!&*@]{0,2}[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[\w$#]+)*!?[([<]/;
const MEMBER = /^[A-Za-z_$][\w$]{0,30}(?:(?:\??\.|::|->)[A-Za-z_$#][\w$]{0,40})+$/;
const WORDS = /^[!&*@:]{0,2}[A-Za-z_$]+(?:(?:8|16|32|64|256|512)[A-Za-z_]*)?$/;

/** A strong name holds a secret whatever its value. A weak one, such as a lexer's `token`, only a random-looking one. */
function strengthOf(name: string): "strong" | "weak" | undefined {
  const snake = name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[.-]/g, "_")
    .toLowerCase();
  if (STRONG_NAME.test(snake) || STRONG_PREFIX.test(snake) || /_TOKEN$/.test(name)) return "strong";
  return WEAK_NAME.test(snake) && !HARMLESS_NAME.test(snake) ? "weak" : undefined;
}

function looksRandom(value: string): boolean {
  return value.length >= 12 && /\d/.test(value) && /[a-z]/i.test(value) && !/\s/.test(value);
}

function couldBeSecret(value: string, strong: boolean): boolean {
  if (value.length < 4 || value.startsWith(REDACTION_MARKER) || PLACEHOLDER.test(value)) return false;
  return strong || looksRandom(value);
}

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

function quotedSecret(quoted: RegExpExecArray, name: string, strong: boolean): Span | undefined {
  const value = quoted[1] ?? quoted[3] ?? "";
  const end = quoted.index + quoted[0].length;
  const sample = value.slice(0, 200);
  // A label or the name of a variable, as in `password: "Your password"` or `API_KEY = "API_KEY"`.
  const isLabel = NAMES_ITSELF.test(sample) && (sample.includes(" ") || sample.toLowerCase() === name.toLowerCase());
  return couldBeSecret(sample, strong) && !isLabel ? { start: end - value.length, end } : undefined;
}

function bareSecret(text: string, start: number, name: string, separator: string, strong: boolean): Span | undefined {
  const word = matchAt(BARE_START, text, start)?.[0] ?? "";
  const value = word.replace(/(?<![,;:)\]}"'`])[,;:)\]}"'`]+$/, "");
  if (!couldBeSecret(value, strong) || word.startsWith(REDACTION_MARKER) || CODE_WORD.test(value)) return undefined;
  const isVariable = name === name.toUpperCase() && separator === "=";
  if (isVariable) {
    if (/^(?:process\.env|os\.(?:environ|getenv))/.test(value)) return undefined;
  } else if (/^[[({/]/.test(value) || CALL_OR_INDEX.test(value) || MEMBER.test(value)) {
    return undefined;
  } else if (WORDS.test(value)) {
    // A plain word is a setting's value where it ends its line, and otherwise code or prose.
    const endsLine = value === word && matchAt(LINE_END, text, start + word.length) !== null;
    const isSetting = separator === "=" ? !/[,)]/.test(word) : endsLine && !separator.includes("=");
    if (!isSetting || (NAMES_ITSELF.test(value) && name !== name.toUpperCase())) return undefined;
  }
  const length = word.length < 200 ? value.length : (matchAt(BARE, text, start)?.[0].length ?? 0);
  return { start, end: start + length };
}

/** The values in `DB_PASSWORD=…`, `"apiKey": "…"` and their kin. Each is judged from its name to the end of its line. */
export function assignedSecrets(text: string): Span[] {
  const spans: Span[] = [];
  if (!NAME_HINT.test(text)) return spans;
  ASSIGNMENT.lastIndex = 0;
  for (let match = ASSIGNMENT.exec(text); match; match = ASSIGNMENT.exec(text)) {
    const [, name = "", separator = ""] = match;
    const strength = NAME_HINT.test(name) ? strengthOf(name) : undefined;
    const start = ASSIGNMENT.lastIndex;
    // What looked like a type may be the next name, as in `env: PASSWORD = …`.
    ASSIGNMENT.lastIndex = match.index + name.length;
    if (!strength) continue;
    const quoted = matchAt(QUOTED, text, start);
    const strong = strength === "strong";
    const span = quoted ? quotedSecret(quoted, name, strong) : bareSecret(text, start, name, separator, strong);
    if (!span) continue;
    spans.push(span);
    ASSIGNMENT.lastIndex = span.end;
  }
  return spans;
}
