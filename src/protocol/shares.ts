import * as z from "zod";
import { name } from "./fields.js";

export const PRESETS = ["chat-only", "read-project", "edit-project"] as const;
export const presetSchema = z.enum(PRESETS);
export type Preset = z.infer<typeof presetSchema>;

/** What a peer may know of a project grant. Its folder's path stays on the owner's device. */
export const sharedProjectSchema = z.object({ id: name, name, preset: presetSchema }).meta({ id: "SharedProject" });
export type SharedProject = z.infer<typeof sharedProjectSchema>;

/** A bridge's report of one project grant. It informs, and opens nothing: the bridge never reads it back. */
export const shareSchema = sharedProjectSchema.extend({ peerPrincipalId: name, peerDeviceId: name });
export type Share = z.infer<typeof shareSchema>;

export const reportedShareSchema = shareSchema
  .extend({ ownerPrincipalId: z.string(), endpointId: z.string() })
  .meta({ id: "Share" });
export type ReportedShare = z.infer<typeof reportedShareSchema>;
