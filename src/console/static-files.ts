import { script, stylesheet } from "virtual:console-assets";
import { sha256 } from "../base/ids.js";
import type { PageApp } from "./page-app.js";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#4348d4"/><path d="M8 12h15l-4-4M24 20H9l4 4" fill="none" stroke="#fff" stroke-width="2.5" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

/** The path changes with the content, so a browser may keep the file for good. */
function file(extension: string, type: string, content: string): { path: string; type: string; content: string } {
  return { path: `/assets/${sha256(content).slice(0, 12)}.${extension}`, type, content };
}

export const FILES = {
  script: file("js", "text/javascript; charset=utf-8", script),
  stylesheet: file("css", "text/css; charset=utf-8", stylesheet),
  icon: file("svg", "image/svg+xml", ICON),
};

export function serveStaticFiles(app: PageApp): void {
  for (const { path, type, content } of Object.values(FILES)) {
    const headers = { "content-type": type, "cache-control": "public, max-age=31536000, immutable" };
    app.get(path, (context) => context.body(content, 200, headers));
  }
}
