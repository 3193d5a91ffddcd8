// The floor: what Hono and Node cost a POST before ccd does anything.
import { serve } from "@hono/node-server";
import { Hono } from "hono";

const app = new Hono().post("/api/v1/messages", async (context) => {
  const { clientMessageId } = await context.req.json();
  return context.json({ clientMessageId }, 201);
});
serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0 }, ({ port }) => console.log(`http://127.0.0.1:${port}`));
