import { alreadySent } from "../../base/event-stream.js";
import { serveRoute } from "../../base/serve-route.js";
import { eventRoutes } from "../../protocol/routes/events.js";
import type { Api } from "../api.js";
import { ownedEndpoint } from "../endpoints/endpoints.js";
import type { HeldRequests } from "../held-requests.js";
import { requireUnrevoked } from "../identity/authenticate.js";
import type { Plane } from "../plane.js";
import { eventJson } from "./frame.js";
import { readPage } from "./page.js";
import { EventStream } from "./stream.js";

const POLL_BYTES = 8 * 1024 * 1024;

function parseCursor(text: string | undefined): number | undefined {
  return text !== undefined && /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

export function serveEvents(api: Api, plane: Plane, held: HeldRequests): void {
  serveRoute(api, eventRoutes.stream, async ({ context, query }) => {
    const { endpointId, cursor } = query();
    const caller = context.get("caller");
    const { outgoing } = context.env;
    const signal = held.hold(outgoing, caller.deviceId);
    // A revocation that came before the hold has cut nothing off.
    await requireUnrevoked(plane.view(), caller);
    const endpoint = await ownedEndpoint(plane.view(), caller, endpointId, 403);
    const after = parseCursor(context.req.header("last-event-id")) ?? parseCursor(cursor) ?? 0;
    await new EventStream(plane, endpoint, outgoing, after).run(signal);
    return alreadySent();
  });

  serveRoute(api, eventRoutes.poll, async ({ context, query }) => {
    const { endpointId, cursor } = query();
    await ownedEndpoint(plane.view(), context.get("caller"), endpointId, 403);
    const page = await readPage(plane, endpointId, parseCursor(cursor) ?? 0, POLL_BYTES);
    page.markSent();
    return new Response(`[${page.events.map(eventJson).join(",")}]`, {
      headers: { "content-type": "application/json" },
    });
  });
}
