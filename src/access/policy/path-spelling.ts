import { ACCESS_LIMITS } from "../limits.js";

const ABSOLUTE = /^(?:[\\/]|[a-z]:|~[\\/]|~$)/i;
const FORBIDDEN_CHARACTER = /[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029\\/]/u;
const SHORT_NAME = /^[^.]{1,6}~\d+(?:\.[^.]{0,3})?$/;
const WINDOWS_DEVICE = /^(?:con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *(?:\.|$)/;
const PLAIN_NAME = /^[\w.-]*\w$/;

/** One spelling for all that some file system takes for the same name: case, Unicode form, stream, trailing dots. */
export function foldName(name: string): string {
  if (PLAIN_NAME.test(name)) return name.toLowerCase();
  return name
    .normalize("NFKD")
    .replace(/[\p{M}\p{Default_Ignorable_Code_Point}]/gu, "")
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .replace(/:.*/s, "")
    .replace(/(?<![. ])[. ]+$/, "");
}

/** A short name such as `GIT~1` can stand for any long one, so no rule can judge it. */
export function isUsableName(name: string, folded: string = foldName(name)): boolean {
  return folded !== "" && !FORBIDDEN_CHARACTER.test(name) && !SHORT_NAME.test(folded);
}

/** Whether writing to this name makes the file of that name on every system. */
export function isPortableName(name: string): boolean {
  return !/[:<>"|?*]|[. ]$/.test(name) && !WINDOWS_DEVICE.test(foldName(name));
}

/** The names in a relative path, of which the shared folder itself has none, or why it is refused. */
export function splitPath(path: string): string[] | "outside_folder" | "invalid_path" | "path_too_long" {
  if (path.length > ACCESS_LIMITS.pathLength) return "path_too_long";
  const names = path.split(/[\\/]/).filter((name) => name !== "" && name !== ".");
  if (ABSOLUTE.test(path) || names.includes("..")) return "outside_folder";
  if (names.length > ACCESS_LIMITS.pathDepth) return "path_too_long";
  return names.every((name) => isUsableName(name)) ? names : "invalid_path";
}

export function foldAbsolute(path: string): string[] {
  return path.split(/[\\/]/).filter(Boolean).map(foldName);
}
