import * as z from "zod";
import { hasCode } from "../protocol/errors.js";
import { readJsonFile } from "./json-file.js";
import { credentialsFileOf, defaultSpool, legacyCredentialsFile } from "./paths.js";

const legacyFields = {
  token: z.string().optional(),
  deviceToken: z.string().optional(),
  userId: z.string().optional(),
  deviceId: z.string().optional(),
  updatedAt: z.string().optional(),
};

const savedSchema = z.object({ ...legacyFields, server: z.string().optional(), allowHttp: z.boolean().optional() });

export interface Credential {
  token?: string;
  userId?: string;
  deviceId?: string;
  /** The server that issued it. A legacy credential names none. */
  server?: string;
  /** The user permitted plain HTTP to this server. */
  allowHttp?: boolean;
}

/** A file with any other key belongs to another program. */
function readLegacy(): z.output<typeof savedSchema> | undefined {
  try {
    return readJsonFile(legacyCredentialsFile(), z.strictObject(legacyFields));
  } catch (error) {
    if (hasCode(error, "invalid_request")) return undefined;
    throw error;
  }
}

export function readCredential(spool: string): Credential | undefined {
  const own = readJsonFile(credentialsFileOf(spool), savedSchema);
  const saved = own ?? (spool === defaultSpool() ? readLegacy() : undefined);
  if (!saved) return undefined;
  const { token = saved.deviceToken, userId, deviceId, server, allowHttp } = saved;
  return { token, userId, deviceId, server, allowHttp };
}
