import { consolePages } from "../../../src/console/pages.js";
import { identityRoutes } from "../../../src/protocol/routes/identity.js";
import { startTeam } from "../../support/team.js";
import { signIn } from "./browser.js";

/** A server with its pages, and real bridges for the sample users `a` and `b`. `page` is signed in as `b`. */
export async function ownerAtConsole(openBrowser, ownerOptions, serverOptions) {
  const team = await startTeam({ pages: consolePages, ...serverOptions });
  const [a, b] = [await team.join("a"), await team.join("b", ownerOptions)];
  const browserOf = async (device) =>
    signIn(await openBrowser(), await device.api.call(identityRoutes.createSignInLink));
  return { ...team, a, b, browserOf, page: await browserOf(b) };
}

export function leaveNote(from, to, text) {
  const target = { kind: "human_inbox", principalId: to.id };
  return from.person.sendMessage({ target, clientMessageId: crypto.randomUUID(), kind: "text", payload: { text } });
}
