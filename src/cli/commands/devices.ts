import type { Command } from "commander";
import { identityRoutes } from "../../protocol/routes/identity.js";
import type { Cli } from "../context.js";
import { saveCredential } from "../credentials.js";
import { table, when } from "../output.js";

async function list(cli: Cli): Promise<void> {
  const devices = await cli.server.call(identityRoutes.listDevices);
  const rows = devices.map(({ deviceId, name, current, createdAt, lastSeenAt }) => [
    deviceId,
    current ? `${name} (this one)` : name,
    when(createdAt),
    lastSeenAt ? when(lastSeenAt) : "never",
  ]);
  cli.show(devices, table(["DEVICE", "NAME", "ADDED", "BRIDGE SEEN"], rows, "No devices."));
}

async function rotate(cli: Cli): Promise<void> {
  const { account, spool } = cli;
  const { server, allowHttp } = account;
  const isSaved = account.token() === account.credential()?.token;
  const issued = await cli.server.call(identityRoutes.rotateToken);
  const { token, principalId: userId, deviceId } = issued;
  if (!isSaved) return cli.show(issued, ["Put this in the old token's place. That one ends within 10 minutes.", token]);

  saveCredential(spool, { token, userId, deviceId, server, allowHttp });
  // The new token's first use ends the old one.
  await cli.server.call(identityRoutes.whoami);
  return cli.show({ deviceId }, ["The new token is saved, and a running bridge uses it from its next request."]);
}

export function define(command: Command, cli: Cli): void {
  command
    .command("list", { isDefault: true })
    .description("List your devices")
    .action(() => list(cli));
  command
    .command("approve <code>")
    .description("Let the device that shows this code act as you. Approve only a code from your own terminal")
    .action(async (code: string) => {
      const request = await cli.server.call(identityRoutes.approveDevice, { params: { code } });
      const device = request.runtime ? `${request.deviceName} (${request.runtime})` : request.deviceName;
      cli.show(request, [`Approved ${device}. If it is not yours, revoke it: ${cli.command("devices", "list")}`]);
    });
  command
    .command("deny <code>")
    .description("Turn that device away")
    .action(async (code: string) => {
      const request = await cli.server.call(identityRoutes.denyDevice, { params: { code } });
      cli.show(request, [`Denied ${request.deviceName}.`]);
    });
  command
    .command("revoke <id>")
    .description("End a device's token, grants and streams")
    .action(async (id: string) => {
      await cli.server.call(identityRoutes.revokeDevice, { params: { id } });
      cli.show({ id, status: "revoked" }, [`Revoked ${id}.`]);
    });
  command
    .command("rotate")
    .description("Replace this device's token, with no restart")
    .action(() => rotate(cli));
}
