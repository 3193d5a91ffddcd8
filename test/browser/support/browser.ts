import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

const LAPTOP = { width: 1280, height: 800 };
const PHONE = { width: 360, height: 740 };

/** Starts the Chromium on the PATH for this file. Each call of the result is one person's browser. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser?.close());

  return async (options = {}) => {
    const context = await browser.newContext({ viewport: LAPTOP, locale: "en-GB", ...options });
    const faults = [];
    context.on("weberror", (error) => faults.push(error.error().message));
    context.on("console", (line) => /Content Security Policy/i.test(line.text()) && faults.push(line.text()));
    context.on("request", (request) => new URL(request.url()).hostname !== "127.0.0.1" && faults.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    return context.newPage();
  };
}

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
export const follow = (scope, name) => scope.getByRole("link", { name }).first().click();
export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();
export const titled = (page, title) => page.waitForFunction((wanted) => document.title === wanted, title);

/** Presses a button that asks once more, and says yes. */
export async function confirm(page, name, scope = page) {
  await press(scope, name);
  await press(page.getByRole("dialog"), name);
}

export async function signIn(page, { url }) {
  await page.goto(url);
  await press(page, "Sign in");
  await sees(page, "Sign out");
  return page;
}

/** Checks the page at both widths, light and dark. CCD_SCREENSHOTS names a folder that gets a picture of each. */
export async function inspect(page, name) {
  await page.evaluate(axe.source);
  for (const [size, viewport] of Object.entries({ phone: PHONE, laptop: LAPTOP })) {
    for (const colorScheme of ["dark", "light"]) {
      const label = `${name}-${size}-${colorScheme}`;
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      const folder = process.env.CCD_SCREENSHOTS;
      if (folder) {
        mkdirSync(folder, { recursive: true });
        // In a window as tall as the page, the navigation stands where a reader finds it.
        const height = await page.evaluate(() => document.documentElement.scrollHeight);
        await page.setViewportSize({ ...viewport, height });
        await page.screenshot({ path: join(folder, `${label}.png`), caret: "initial" });
        await page.setViewportSize(viewport);
      }
      const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
      const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
      expect.soft(found, label).toEqual([]);
      expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), label).toBe(viewport.width);
    }
  }
}
