import { isLoopback } from "../base/loopback.js";
import { CcdError } from "../protocol/errors.js";

/** One spelling for each server: its origin and path prefix, without a trailing slash. */
export function normalizeServerUrl(text: string): string {
  const url = URL.parse(text.trim());
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new CcdError("invalid_request", "The server's address must be a plain http:// or https:// URL.", {
      next: "Write it like --server https://ccd.example.com or --server http://127.0.0.1:7790",
    });
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

export function refuseCleartext(serverUrl: string): void {
  const { protocol, hostname } = new URL(serverUrl);
  if (protocol === "https:" || isLoopback(hostname)) return;
  throw new CcdError("invalid_request", `${serverUrl} is plain HTTP, which shows your token to the network.`, {
    next: "Use the server's https:// address, or pass --allow-http on a network that you trust.",
  });
}
