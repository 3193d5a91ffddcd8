import { foldName, isPortableName, splitPath } from "./path-spelling.js";
import { type AccessReason, REASON_TEXT } from "./reasons.js";
import { hiddenPath, isBuildManifest, isNeverWritten } from "./sensitive-paths.js";

export type Preset = "chat-only" | "read-project" | "edit-project";
export type Operation = "list" | "search" | "read" | "write";

export interface Policy {
  preset: Preset;
  /** Default: false, so only build manifests ask. */
  askBeforeWrite?: boolean;
}

export interface Decision {
  verdict: "allow" | "ask" | "deny";
  reason: AccessReason;
  text: string;
}

const OPERATIONS: readonly Operation[] = ["list", "search", "read", "write"];

function because(verdict: Decision["verdict"], reason: AccessReason): Decision {
  return { verdict, reason, text: REASON_TEXT[reason] };
}

/** Judges a path by its spelling alone. The broker adds what only the disk can tell: links and ignore files. */
export function decide({ preset, askBeforeWrite }: Policy, operation: Operation, relativePath: string): Decision {
  if (preset === "chat-only") return because("deny", "chat_only");
  const known = (preset === "read-project" || preset === "edit-project") && OPERATIONS.includes(operation);
  if (!known) return because("deny", "unknown_request");
  if (operation === "write" && preset !== "edit-project") return because("deny", "read_only");

  const names = splitPath(relativePath);
  if (typeof names === "string") return because("deny", names);
  const folded = names.map(foldName);
  const hidden = hiddenPath(folded);
  if (hidden) return because("deny", hidden);
  if (operation !== "write") return because("allow", "allowed");

  if (isNeverWritten(folded)) return because("deny", "never_written");
  if (names.length === 0 || !names.every(isPortableName)) return because("deny", "invalid_path");
  if (isBuildManifest(folded)) return because("ask", "build_manifest");
  return askBeforeWrite ? because("ask", "ask_before_write") : because("allow", "allowed");
}
