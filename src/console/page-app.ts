import type { Context, Hono } from "hono";
import type { NodeEnv } from "../base/serve-route.js";

export interface PageEnv extends NodeEnv {
  Variables: {
    /** The public URL's path, which a proxy strips and every link must carry. Empty at the root. */
    base: string;
    /** Set by the one page that may call a bridge on the browser's machine. */
    helperOrigin?: string;
  };
}
export type PageApp = Hono<PageEnv>;
export type PageContext = Context<PageEnv>;
