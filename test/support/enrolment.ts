import { DEVICE_FLOW } from "../../src/protocol/device-flow.js";
import { readInviteUrl } from "../../src/protocol/identity.js";
import { wireClient } from "./wire.js";

/** Spends an invite link. The result is the new device's client, or "status code". */
export async function enrol(link, more = {}) {
  const { serverUrl, code } = readInviteUrl(link.url);
  const body = JSON.stringify({ code, deviceName: "laptop", ...more });
  const response = await fetch(`${serverUrl}/enrolments`, { method: "POST", body });
  const { token, error } = await response.json();
  return error ? `${response.status} ${error.code}` : wireClient(serverUrl, token);
}

export async function startDeviceFlow(url, fields = {}) {
  const post = async (path, form) =>
    (await fetch(url + path, { method: "POST", body: new URLSearchParams(form) })).json();
  const started = await post(DEVICE_FLOW.authorizationPath, fields);
  const poll = () =>
    post(DEVICE_FLOW.tokenPath, { grant_type: DEVICE_FLOW.grantType, device_code: started.device_code });
  return { ...started, poll };
}

export async function anotherDevice(client) {
  const flow = await startDeviceFlow(client.url);
  await client.post(`/device-requests/${flow.user_code}/approve`);
  return wireClient(client.url, (await flow.poll()).access_token);
}
