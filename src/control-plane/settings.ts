import { CcdError } from "../protocol/errors.js";

export interface Settings {
  maxGrantMinutes: number;
  requestMinutes: number;
  admitsSampleUsers: boolean;
  /** The base of every link, without a trailing slash. */
  publicUrl: string;
}

export const DEFAULT_SETTINGS = { maxGrantMinutes: 1440, requestMinutes: 1440, admitsSampleUsers: false };

export function parsePublicUrl(text: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname)
    return url.href.replace(/\/+$/, "");
  throw new CcdError("invalid_request", "The public URL must be a plain http:// or https:// address.", {
    next: "Write it like https://ccd.example.com",
  });
}
