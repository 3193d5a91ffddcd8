// Control characters but tab and line feed, the bidi controls, and the Unicode line separators.
const ACTIVE = /[^\P{Cc}\t\n]|[\p{Bidi_Control}\u2028\u2029]/gu;

function spell(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Text that cannot move the cursor, retitle the window or reorder a line. Each control is spelled out. */
export function inertText(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(ACTIVE, spell);
}

/** The same, for a name or code that must also stay on its line. */
export function inertLine(text: string): string {
  return inertText(text).replace(/[\t\n]/g, spell);
}

/** JSON with the same value, and nothing in it that a terminal acts on. */
export function inertJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(ACTIVE, spell);
}
