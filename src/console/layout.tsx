import type { Context, Hono } from "hono";
import { html } from "hono/html";
import type { Child, FC } from "hono/jsx";
import type { NodeEnv } from "../base/serve-route.js";
import { STYLESHEET_PATH } from "./stylesheet.js";

export interface PageEnv extends NodeEnv {
  Variables: {
    /** The public URL's path, which a proxy strips and every link must carry. Empty at the root. */
    base: string;
  };
}
export type PageApp = Hono<PageEnv>;
export type PageContext = Context<PageEnv>;

export const Command: FC<{ text: string }> = ({ text }) => (
  <pre>
    <code>{text}</code>
  </pre>
);

export async function page(context: PageContext, title: string, content: Child, status = 200): Promise<Response> {
  const base = context.get("base");
  const document = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{title} · ccd</title>
        <link rel="stylesheet" href={base + STYLESHEET_PATH} />
      </head>
      <body>
        <header>
          <a href={`${base}/`}>ccd</a>
        </header>
        <main>
          <h1>{title}</h1>
          {content}
        </main>
      </body>
    </html>
  );
  return new Response(String(await html`<!doctype html>${document}`), {
    status,
    headers: { "content-type": "text/html; charset=utf-8" },
  });
}
