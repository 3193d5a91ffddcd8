import { streamSSE } from "hono/streaming";
import { SECOND } from "../base/clock.js";
import { Waker } from "../base/waker.js";
import type { HeldRequests } from "../control-plane/held-requests.js";
import type { Plane } from "../control-plane/plane.js";
import { teamsOf } from "../control-plane/teams/teams.js";
import { TOPIC } from "../control-plane/topics.js";
import { requireVisitor, visitorOf } from "./access/session-cookie.js";
import type { PageApp } from "./page-app.js";

/** Shorter than a proxy's usual patience with a silent stream. */
const HEARTBEAT = 20 * SECOND;

/** Tells a browser that its pages are out of date. The stream says nothing else: the browser fetches them again. */
export function serveNews(app: PageApp, plane: Plane, held: HeldRequests): void {
  app.get("/news", async (context) => {
    const me = await requireVisitor(plane.view(), context);
    const subjects = [me.principalId, ...(await teamsOf(plane.view(), me)).map(({ id }) => id)];
    const signal = held.hold(context.env.outgoing, me.deviceId ?? me.principalId);
    context.header("x-accel-buffering", "no");
    return streamSSE(context, async (stream) => {
      const waker = new Waker(plane.clock);
      const subscriptions = subjects.map((id) => plane.notifier.subscribe(TOPIC.news(id), waker.wake));
      try {
        // The first event covers whatever happened between the page and the stream.
        for (let changed = true; !signal.aborted; changed = await waker.wait(signal, HEARTBEAT)) {
          await stream.writeSSE({ data: changed ? "changed" : "heartbeat", retry: SECOND });
          if (!(await visitorOf(plane.view(), context))) break;
          // So that a burst of changes costs the browser one fetch more, and not one each.
          await stream.sleep(SECOND / 4);
        }
      } catch (error) {
        if (!signal.aborted) plane.report(error);
      } finally {
        for (const unsubscribe of subscriptions) unsubscribe();
      }
    });
  });
}
