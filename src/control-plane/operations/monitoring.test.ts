import { expect, test } from "vitest";
import { startTestServer } from "../../../test/support/control-plane.js";
import { enrol } from "../../../test/support/enrolment.js";
import { startConnected } from "../../../test/support/wire.js";

const statusOf = async (url, headers = {}) => (await fetch(url, { headers })).status;

test("metrics count requests, actions and streams, and name nobody", async () => {
  const { a, b, grant, server } = await startConnected();
  expect(await (await fetch(`${server.url}/ready`)).json()).toEqual({ ok: true });
  const id = await a.send(grant);
  await a.status(id);
  await a.refusal("GET", "/CANARY");
  await enrol({ url: (await a.post("/invites", { handle: "canary" })).url });
  await b.stream();
  const text = await (await fetch(`${server.url}/metrics`)).text();
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'ccd_http_request_duration_seconds_count{route="GET /api/v1/messages/:id/status",status="200"} 1',
      'ccd_actions_total{action="message.queued"} 1',
      "ccd_streams_open 1",
      "ccd_internal_errors_total 0",
      expect.stringMatching(/^process_resident_memory_bytes \d+/),
    ]),
  );
  expect(text).not.toMatch(/canary|prn_|msg_|ep_/i);
});

test("metrics are not for whoever comes through a proxy, and with a token for its bearer alone", async () => {
  const open = `${(await startTestServer()).url}/metrics`;
  expect(await statusOf(open, { "x-forwarded-for": "127.0.0.1" })).toBe(403);
  expect(await statusOf(open, { forwarded: "for=127.0.0.1" })).toBe(403);
  const { url, tokens } = await startTestServer({ metricsToken: "scraper" });
  expect(await statusOf(`${url}/metrics`)).toBe(403);
  expect(await statusOf(`${url}/metrics`, { authorization: `Bearer ${tokens.a}` })).toBe(403);
  expect(await statusOf(`${url}/metrics`, { authorization: "Bearer scraper", "x-forwarded-for": "::1" })).toBe(200);
});
