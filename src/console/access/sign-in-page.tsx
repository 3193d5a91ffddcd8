import { readSignInLink, spendSignInLink } from "../../control-plane/identity/browser-sessions.js";
import type { Plane } from "../../control-plane/plane.js";
import { PAGE } from "../../protocol/identity.js";
import type { PageApp, PageContext } from "../page-app.js";
import { Command } from "../ui/command.js";
import { plainPage } from "../ui/plain-page.js";
import { signIn, signOut } from "./session-cookie.js";

/** It stands in for every page that needs a person. The front page is no failure, so probes of it succeed. */
export function signedOutPage(context: PageContext, plane: Plane): Promise<Response> {
  const content = (
    <>
      <p>There are no passwords. On a device that has joined, run:</p>
      <Command text="ccd console" />
      <p class="muted">
        New here? Open the invite link that an admin sent you. The first admin's link is in the output of{" "}
        <code>ccd serve</code>.
      </p>
    </>
  );
  return plainPage(context, plane, "Sign in", content, context.req.path === "/" ? 200 : 401);
}

export function serveSignInPages(app: PageApp, plane: Plane): void {
  const { wrongCodes } = plane.limits;

  app.get(`${PAGE.signIn}/:code`, async (context) => {
    const { handle } = await wrongCodes.guess(plane.addressOf(context), () =>
      readSignInLink(plane.view(), context.req.param("code")),
    );
    return plainPage(
      context,
      plane,
      `Sign in as @${handle}`,
      <form method="post" class="stack">
        <p>
          Go on only if that is you, and you have just run <code>ccd console</code>.
        </p>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>,
    );
  });

  app.post(`${PAGE.signIn}/:code`, async (context) => {
    const code = context.req.param("code");
    const secret = await plane.write((tx) =>
      wrongCodes.guess(plane.addressOf(context), () => spendSignInLink(tx, code)),
    );
    return signIn(plane, context, secret);
  });

  app.post("/sign-out", (context) => signOut(plane, context));
}
