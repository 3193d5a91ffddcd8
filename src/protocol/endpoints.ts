import * as z from "zod";
import { name, timestamp } from "./fields.js";
import { LIMITS } from "./limits.js";

/**
 * What an endpoint may announce in `capabilities`.
 * - `peer-isolation`: it keeps peers apart itself, so one session may hold many grants.
 * - `turn-events`: it wants `message.delta`, `message.progress` and `message.turn` events.
 */
export const CAPABILITY = { peerIsolation: "peer-isolation", turnEvents: "turn-events" } as const;

/** An `adapterVersion` with this prefix marks an adapter that runs no model. */
export const FAKE_ADAPTER_PREFIX = "fake-";
export const FAKE_ADAPTER_LABEL = "[MOCK: FakeRuntimeAdapter]";

export const runtimeSchema = z.enum(["claude-code", "codex"]);
export type Runtime = z.infer<typeof runtimeSchema>;

export const presenceSchema = z.enum(["online", "draining", "offline"]);
export type Presence = z.infer<typeof presenceSchema>;

export const endpointInputSchema = z.object({
  runtime: runtimeSchema,
  bridgeVersion: name,
  adapterVersion: name,
  capabilities: z.array(name).max(LIMITS.capabilities),
});
export type EndpointInput = z.infer<typeof endpointInputSchema>;

export const endpointSchema = z
  .object({
    endpointId: z.string(),
    principalId: z.string(),
    deviceId: z.string(),
    runtime: runtimeSchema,
    bridgeVersion: z.string(),
    adapterVersion: z.string(),
    capabilities: z.array(z.string()),
    presence: presenceSchema,
    lastSeenAt: timestamp,
    server: z
      .object({
        maxPayloadBytes: z.number(),
        latestCursor: z.string().describe("The cursor of this endpoint's newest event, or 0"),
        prunedCursor: z.string().optional().describe("Events up to this cursor have been deleted for their age"),
        resumeCursor: z
          .string()
          .describe("Where a bridge without a usable cursor starts: just before the oldest message that is still open"),
      })
      .optional()
      .describe("Present when the server speaks the turn extensions: claims, deltas, turn states, cancel and probe"),
  })
  .meta({ id: "Endpoint" });
export type Endpoint = z.infer<typeof endpointSchema>;

const sessionCapabilities = z.object({ liveInject: z.boolean(), midTurnSteer: z.boolean(), replyEvents: z.boolean() });
const sessionState = z.enum(["idle", "busy", "closed"]);

export const sessionInputSchema = z.object({
  label: name,
  state: z.enum(["idle", "busy"]),
  deliveryMode: z.literal("managed_stream"),
  capabilities: sessionCapabilities,
  allowInbound: z.boolean(),
  allowMidTurnSteer: z.boolean(),
});
export type SessionInput = z.infer<typeof sessionInputSchema>;

export const sessionPatchSchema = z.object({
  state: sessionState.optional(),
  allowInbound: z.boolean().optional(),
  allowMidTurnSteer: z.boolean().optional(),
});
export type SessionPatch = z.infer<typeof sessionPatchSchema>;

export const sessionSchema = z
  .object({
    sessionHandle: z.string(),
    endpointId: z.string(),
    principalId: z.string(),
    label: z.string(),
    state: sessionState,
    deliveryMode: z.literal("managed_stream"),
    capabilities: sessionCapabilities,
    allowInbound: z.boolean(),
    allowMidTurnSteer: z.boolean(),
    createdAt: timestamp,
    lastActiveAt: timestamp,
  })
  .meta({ id: "Session" });
export type Session = z.infer<typeof sessionSchema>;

export const routeInputSchema = z.object({ endpointId: name, sessionHandle: name });
export type RouteInput = z.infer<typeof routeInputSchema>;

export const defaultRouteSchema = z
  .object({
    endpointId: z.string(),
    sessionHandle: z.string(),
    updatedAt: timestamp,
    available: z.boolean().optional().describe("The endpoint is online, and the session is open and takes messages"),
  })
  .meta({ id: "Route" });
export type DefaultRoute = z.infer<typeof defaultRouteSchema>;
