import { Hono } from "hono";
import { csrf } from "hono/csrf";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import type { Plane } from "../control-plane/plane.js";
import { CcdError } from "../protocol/errors.js";
import { serveDevicePage } from "./device-page.js";
import { serveInvitePage } from "./invite-page.js";
import { type PageApp, type PageEnv, page } from "./layout.js";
import { serveSignInPages } from "./sign-in-page.js";
import { STYLESHEET, STYLESHEET_PATH } from "./stylesheet.js";

const SECURE_HEADERS = {
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    styleSrc: ["'self'"],
    formAction: ["'self'"],
    baseUri: ["'none'"],
    frameAncestors: ["'none'"],
  },
  // With `no-referrer`, a browser would also blank the Origin of our own forms.
  referrerPolicy: "same-origin",
  // That is for whoever owns the domain to decide.
  strictTransportSecurity: false,
  xFrameOptions: "DENY",
};

function explain(error: unknown, plane: Plane): CcdError {
  if (error instanceof CcdError) return error;
  if (error instanceof HTTPException)
    return new CcdError("forbidden", "The form was not sent from this server's own page.");
  plane.report(error);
  return new CcdError("internal_error", "The request failed. The server's log has the cause.");
}

/** The web pages, for `startControlPlane`'s `pages` option. */
export function consolePages(plane: Plane): PageApp {
  const app = new Hono<PageEnv>();
  app.use(secureHeaders(SECURE_HEADERS), async (context, next) => {
    context.set("base", new URL(plane.settings.publicUrl).pathname.replace(/\/$/, ""));
    await next();
    context.header("cache-control", "no-store");
  });
  app.use(csrf({ origin: (origin) => origin === new URL(plane.settings.publicUrl).origin }));
  app.notFound((context) => page(context, "There is no such page", <p>Check that the link is whole.</p>, 404));
  app.onError((error, context) => {
    const { message, next, status } = explain(error, plane);
    const content = (
      <>
        <p>{message}</p>
        {next && <p>{next}</p>}
      </>
    );
    return page(context, "That did not work", content, status);
  });

  app.get(STYLESHEET_PATH, (context) => context.body(STYLESHEET, 200, { "content-type": "text/css" }));
  serveSignInPages(app, plane);
  serveInvitePage(app, plane);
  serveDevicePage(app, plane);
  return app;
}
