import type { FC } from "hono/jsx";
import { Command } from "./command.js";

/** An address names one of these, and never carries words of its own into a page. */
const OUTCOMES = {
  once: "Allowed for one ask.",
  always: "Allowed until you revoke it under Connections.",
  denied: "The request was denied.",
  answered: "Your answer is on its way to your bridge.",
  rejected: "Your rejection is on its way to your bridge.",
  read: "Your notes are marked as read.",
  revoked: "The connection was revoked.",
  withdrawn: "The request was withdrawn.",
  shared: "Your bridge has recorded the access.",
  cancelled: "The ask was cancelled.",
  card: "Your card was saved.",
  device: "The device was revoked.",
  role: "The role was changed.",
  removed: "The member was removed.",
  uninvited: "The invite was withdrawn.",
};
export type Outcome = keyof typeof OUTCOMES;

export const Done: FC<{ outcome: string | undefined }> = ({ outcome }) => {
  const text = Object.entries(OUTCOMES).find(([name]) => name === outcome)?.[1];
  return text ? <p class="notice good">{text}</p> : null;
};

export const Problem: FC<{ message: string; next?: string }> = ({ message, next }) => (
  <div class="notice bad stack" role="alert">
    <p>{message}</p>
    {next?.startsWith("ccd ") ? <Command text={next} /> : next && <p>{next}</p>}
  </div>
);
