import * as z from "zod";
import { eventSchema } from "../events.js";
import { name } from "../fields.js";
import type { Route } from "../route.js";

const position = z.object({
  endpointId: name,
  cursor: z.string().optional().describe("Replay starts after this cursor. Missing or invalid: 0"),
});

export const eventRoutes = {
  stream: {
    method: "GET",
    path: "/events",
    summary: "An endpoint's events, replayed and then live. `Last-Event-ID` takes the place of `cursor`",
    query: position,
    result: eventSchema,
    stream: true,
  },
  poll: {
    method: "GET",
    path: "/events/poll",
    summary: "The next page of an endpoint's stored events, at once",
    query: position,
    result: z.array(eventSchema),
  },
} as const satisfies Record<string, Route>;
