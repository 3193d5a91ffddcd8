import { SECOND } from "../../base/clock.js";
import { jsonResponse } from "../../base/serve-route.js";
import { CcdError } from "../../protocol/errors.js";
import { messageRoutes as routes } from "../../protocol/routes/messages.js";
import type { Api } from "../api.js";
import type { HeldRequests } from "../held-requests.js";
import type { Plane } from "../plane.js";
import { ruleServer } from "../serve-rule.js";
import { acknowledge } from "./acknowledge.js";
import { delegate } from "./delegate.js";
import { getEnvelope, listInbox } from "./received.js";
import { sendMessage } from "./send.js";
import { awaitStatus, readStatus } from "./status.js";
import { cancelTurn, passDelta, reportTurn } from "./turns.js";
import { validateInjection } from "./validate.js";

const DEFAULT_WAIT_SECONDS = 25;

function refuseControlKind(body: unknown): void {
  if (typeof body === "object" && body !== null && "kind" in body && body.kind === "control") {
    throw new CcdError("invalid_message_kind", "A message carries no authority, so none is of the kind `control`.");
  }
}

export function serveMessages(api: Api, plane: Plane, held: HeldRequests): void {
  const { reads, writes } = ruleServer(api, plane);
  writes(routes.send, (tx, caller, { rawBody, body }) => {
    refuseControlKind(rawBody);
    return sendMessage(tx, caller, body());
  });
  writes(routes.delegate, async (tx, caller, { body }) => {
    const delegation = await delegate(tx, caller, body());
    return jsonResponse(delegation, delegation.status === "delegated" ? 201 : 200);
  });
  reads(routes.get, (view, caller, { param }) => getEnvelope(view, caller, param("id")));
  reads(routes.status, async (view, caller, { context, param, query }) => {
    // Whoever has seen the event expects `dispatched`.
    await plane.flush();
    const { afterRevision, waitSeconds = DEFAULT_WAIT_SECONDS } = query();
    if (afterRevision === undefined) return readStatus(view, caller, param("id"));
    const signal = held.hold(context.env.outgoing, caller.deviceId);
    return awaitStatus(plane, caller, param("id"), { afterRevision, ms: waitSeconds * SECOND, signal });
  });
  writes(routes.acknowledge, async (tx, caller, { param, body }) => ({
    recorded: await acknowledge(tx, caller, param("id"), body()),
  }));
  writes(routes.batch, async (tx, caller, { body }) => {
    for (const item of body().items) {
      if (item.type === "ack") await acknowledge(tx, caller, item.messageId, item.ack);
      else await sendMessage(tx, caller, item.message);
    }
  });
  writes(routes.validate, (tx, caller, { body }) => validateInjection(tx, caller, body()));
  reads(routes.delta, (_, caller, { param, body }) => passDelta(plane, caller, param("id"), body()));
  writes(routes.reportTurn, (tx, caller, { param, body }) => reportTurn(tx, caller, param("id"), body()));
  writes(routes.cancel, async (tx, caller, { param }) => {
    await cancelTurn(tx, caller, param("id"));
    return readStatus(tx, caller, param("id"));
  });
  reads(routes.inbox, (view, caller, { query }) => listInbox(view, caller, query()));
}
