import { expect, test } from "vitest";
import { startDeviceFlow } from "../../test/support/enrolment.js";
import { startTeam } from "../../test/support/wire.js";
import { consolePages } from "./pages.js";

function submit(url, fields = {}, headers = {}) {
  const request = { method: "POST", body: new URLSearchParams(fields), redirect: "manual" };
  return fetch(url, { ...request, headers: { origin: new URL(url).origin, ...headers } });
}
const cookieOf = (response) => ({ cookie: response.headers.get("set-cookie").split(";")[0] });
const read = async (url, headers = {}) => (await fetch(url, { headers })).text();

test("an invite survives a preview, signs a browser in, and that browser approves a device", async () => {
  const { server, a } = await startTeam({ pages: consolePages });
  const { url } = await a.post("/invites", { handle: "dana" });
  const preview = await fetch(url);
  expect(preview.headers.get("content-security-policy")).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(await preview.text()).toContain("Join sample as @dana");
  const joined = await submit(url);
  expect(joined.headers.get("set-cookie")).toMatch(/HttpOnly; SameSite=Lax/);
  expect((await submit(url)).status).toBe(404);

  const flow = await startDeviceFlow(server.url, { device_name: "<script>x</script>" });
  expect(await read(flow.verification_uri_complete)).toContain(`ccd devices approve ${flow.user_code}`);
  expect(await read(`${flow.verification_uri}?code=;reboot`)).not.toContain("reboot");
  expect(await read(flow.verification_uri_complete, cookieOf(joined))).toContain("&lt;script&gt;x");
  const approve = async (headers) =>
    (await submit(flow.verification_uri, { code: flow.user_code, decision: "approved" }, headers)).status;
  expect(await approve({})).toBe(401);
  expect(await approve({ ...cookieOf(joined), origin: "https://elsewhere.example" })).toBe(403);
  expect(await approve(cookieOf(joined))).toBe(200);
  expect((await flow.poll()).handle).toBe("dana");
});

test.each(["signing out", "revoking its device"])(
  "a sign-in link works once, and the browser is in until %s",
  async (ending) => {
    const { server, b } = await startTeam({ pages: consolePages });
    const { url } = await b.post("/sign-in-links");
    expect(await read(url)).toContain("Sign in as @b");
    const cookie = cookieOf(await submit(url));
    expect((await submit(url)).status).toBe(404);
    expect(await read(server.url, cookie)).toContain("Sign out");
    await (ending === "signing out" ? submit(`${server.url}/sign-out`, {}, cookie) : b.post("/logout"));
    expect(await read(server.url, cookie)).not.toContain("Sign out");
  },
);
