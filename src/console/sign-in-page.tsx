import { readSignInLink, spendSignInLink } from "../control-plane/identity/browser-sessions.js";
import type { Plane } from "../control-plane/plane.js";
import { addressOf } from "../control-plane/rate-limit.js";
import { PAGE } from "../protocol/identity.js";
import { Command, type PageApp, page } from "./layout.js";
import { signIn, signOut, visitorOf } from "./session-cookie.js";

export function serveSignInPages(app: PageApp, plane: Plane): void {
  const { wrongCodes } = plane.limits;

  app.get("/", async (context) => {
    const visitor = await visitorOf(plane.view(), context);
    if (!visitor) {
      return page(
        context,
        "Sign in",
        <>
          <p>There are no passwords. Open your invite link, or run this on a device that has joined:</p>
          <Command text="ccd console" />
        </>,
      );
    }
    return page(
      context,
      `Signed in as @${visitor.handle}`,
      <>
        <p>To connect a device, run this in your project's folder and approve it here:</p>
        <Command text={`ccd onboard --runtime claude-code --server ${plane.settings.publicUrl}`} />
        <form method="post" action={`${context.get("base")}/sign-out`}>
          <button type="submit" class="secondary">
            Sign out
          </button>
        </form>
      </>,
    );
  });

  app.get(`${PAGE.signIn}/:code`, async (context) => {
    const { handle } = await wrongCodes.guess(addressOf(context), () =>
      readSignInLink(plane.view(), context.req.param("code")),
    );
    return page(
      context,
      `Sign in as @${handle}`,
      <form method="post">
        <p>Go on only if that is you, and you have just run ccd console.</p>
        <button type="submit">Sign in</button>
      </form>,
    );
  });

  app.post(`${PAGE.signIn}/:code`, async (context) => {
    const code = context.req.param("code");
    const secret = await plane.write((tx) => wrongCodes.guess(addressOf(context), () => spendSignInLink(tx, code)));
    return signIn(plane, context, secret);
  });

  app.post("/sign-out", (context) => signOut(plane, context));
}
