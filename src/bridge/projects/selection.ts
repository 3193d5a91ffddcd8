import { describeReason } from "../../protocol/reasons.js";
import type { ProjectRow } from "../spool/tables.js";
import { nameOf } from "./store.js";

export type Selection =
  | { project: ProjectRow | undefined; reviewReplies: boolean }
  | { refusal: "project_selection_required" | "project_not_shared"; text: string };

function refuse(refusal: "project_selection_required" | "project_not_shared", choices: ProjectRow[]): Selection {
  const list = choices.map((choice) => `${choice.id} (${nameOf(choice)}, ${choice.preset})`).join(", ");
  const advice = list ? `Pick one with --project: ${list}.` : "No project is shared with this device.";
  return { refusal, text: `${describeReason(refusal)} ${advice}` };
}

/**
 * Picks among the asking device's own project grants. What the asker wrote is only compared, never looked up on
 * disk, so a refusal says nothing about the owner's folders.
 */
export function selectProject(own: ProjectRow[], grantId: string, wanted: string | undefined): Selection {
  const usable = own.filter(({ scope, grant_id }) => scope !== "once" || grant_id === grantId);
  const choices = usable.filter(({ folder }) => folder !== null);
  const spelling = wanted?.normalize().replace(/(?<=[^\\/])[\\/]$/, "");
  const matches = choices.filter(
    (choice) => !spelling || [choice.id, choice.folder, nameOf(choice)].some((key) => key?.normalize() === spelling),
  );
  const [project] = matches;
  if (matches.length > 1) return refuse("project_selection_required", choices);
  if (spelling && !project) return refuse("project_not_shared", choices);
  // A grant without a folder speaks for all of that device's asks.
  const applying = usable.filter((row) => row === project || row.folder === null);
  return { project, reviewReplies: applying.some((row) => row.review_replies === 1) };
}
