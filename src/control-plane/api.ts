import type { Hono } from "hono";
import type { NodeEnv } from "../base/serve-route.js";
import type { Caller } from "./plane.js";

export interface ApiEnv extends NodeEnv {
  Variables: { caller: Caller };
}

/** The routes that need a device's token. */
export type Api = Hono<ApiEnv>;
