import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { machine, realTeam, sampleTeam, serve, succeed } from "../support/cli.js";
import { faultProxy } from "../support/fault-proxy.js";

const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));

function writeFile(file, content) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
  return file;
}

test("from nothing to a first answer, then ten asks on that one approval", async () => {
  const server = await serve(machine());
  const [ana, ben] = [machine(), machine()];
  await succeed(ana, "onboard", "--runtime", "fake", "--invite", server.firstAdminLink.url, "--handle", "ana");
  const invite = (await succeed(ana, "admin", "invite", "ben", "--name", "Ben B", "--json")).json;
  expect(Object.keys(invite)).toEqual(["url", "expiresAt"]);

  const joined = await succeed(ben, "onboard", "--runtime", "fake", "--invite", invite.url);
  expect(joined.stderr).toMatch(/ok +outgoing_write.*\n.*ok +incoming_route/);
  expect(joined.stdout).toMatch(/@ana .* online/);
  expect((await ben.run("trusted-access", "list")).json).toEqual([]);
  expect(statSync(ben.credentials).mode & 0o777).toBe(0o600);

  const first = ana.start(["delegate", "@Ben", "one"]);
  await first.waitFor(/accept/);
  expect((await ben.run("inbox")).stderr).toMatch(/@ana on .* wants to ask your agent/);
  await succeed(ben, "accept", "--always");
  expect((await first.done).stdout).toBe("echo: one\n");

  const rest = await Promise.all(Array.from({ length: 9 }, (_, index) => ana.run("ask", "ben", `again ${index}`)));
  expect(rest.map(({ stdout }) => stdout)).toEqual(rest.map((_, index) => `echo: again ${index}\n`));
  expect((await ben.run("history")).stdout).toContain("from @ana");
  expect((await ana.run("delegate", "@bne", "hello")).stderr).toContain("Did you mean @ben?");

  await succeed(ben, "relationships", "revoke", "@ana");
  const denied = ana.start(["delegate", "@ben", "once more"]);
  await denied.waitFor(/accept/);
  await succeed(ben, "deny");
  expect((await denied.done).code).toBe(6);
}, 120_000);

test("a second onboarding changes nothing, and spends no invite", async () => {
  const { invite } = await realTeam();
  const ben = machine();
  const args = ["onboard", "--runtime", "fake", "--invite", await invite("ben")];
  const state = async () => [
    readFileSync(ben.credentials, "utf8"),
    statSync(`${ben.spool}.service.json`).mtimeMs,
    (await ben.run("status", "--json")).json.bridge.pid,
  ];
  await succeed(ben, ...args);
  const before = await state();
  await succeed(ben, ...args);
  await succeed(ben, "onboard");
  expect(await state()).toEqual(before);
});

test("a missing runtime stops onboarding before the invite is spent", async () => {
  const { invite } = await realTeam();
  const [ben, url] = [machine(), await invite("ben")];
  const failed = await ben.run("onboard", "--runtime", "codex", "--invite", url);
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/FAIL +runtime/) });
  await succeed(ben, "login", "--invite", url);
});

test("a second device is approved by its code, and is told how to log in once it is revoked", async () => {
  const { server, ana } = await realTeam();
  const laptop = machine();
  const spool = join(laptop.home, "other.spool");
  const login = laptop.start(["login", "--server", server.url, "--spool", spool, "--device-name", "laptop"]);
  const [, code] = await login.waitFor(/\/device\?code=([A-Z-]+)/);
  expect((await succeed(ana, "devices", "approve", code.toLowerCase())).stdout).toContain("Approved laptop");
  expect((await login.done).stdout).toContain("Logged in as @ana on laptop");
  await succeed(laptop, "targets", "--person", "@ana", "--spool", spool);

  const { deviceId } = (await ana.run("devices", "list", "--json")).json.find(({ name }) => name === "laptop");
  await succeed(ana, "devices", "revoke", deviceId);
  const refused = await laptop.run("delegate", "@ana", "hello", "--spool", spool);
  expect(refused.code).toBe(3);
  expect(refused.stderr).toContain(`login --server ${server.url} --spool ${spool}`);
});

test("a token that is rotated in mid-turn loses nothing, and needs no restart", async () => {
  const { ana, join } = await realTeam();
  const ben = await join("ben");
  const [, bridge] = await Promise.all([ana.bridge(), ben.bridge()]);
  const held = ana.start(["delegate", "@ben", "needs-owner may I?"]);
  await held.waitFor(/accept/);
  await succeed(ben, "accept");
  await held.waitFor(/owner to decide/);

  const old = readJson(ben.credentials).token;
  await succeed(ben, "devices", "rotate");
  expect((await ben.run("whoami", "--token", old)).code).toBe(3);
  const [{ id }] = (await ben.run("approvals", "--json")).json;
  await succeed(ben, "approve", id, "--answer", "yes");
  expect((await held.done).stdout).toBe("yes\n");
  expect(bridge.output.stderr).not.toContain("Warning");
});

test("a known handle still resolves while the directory is away", async () => {
  const { server, a } = await sampleTeam();
  const proxy = await faultProxy(server.url);
  const targets = (person) => a.run("targets", "--person", person, "--server", proxy.url);
  expect((await targets("@b")).code).toBe(0);
  proxy.rule = ({ path }) => (path.includes("/people/") ? { status: 503, body: "away" } : undefined);
  expect((await targets("@B")).json).toMatchObject([{ principalId: "prn_b" }]);
  expect((await targets("@c")).code).toBe(4);
});

test("a legacy credential goes only to a named server, and is then copied forward", async () => {
  const { server, a } = await sampleTeam();
  const host = machine();
  const content = `\ufeff${JSON.stringify({ deviceToken: a.token, userId: "prn_a" }, null, 2).replaceAll("\n", "\r\n")}`;
  const legacy = writeFile(join(host.home, ".aicoo", "credentials.json"), content);
  expect((await host.run("whoami")).stderr).toContain("does not say which server");

  await succeed(host, "login", "--server", server.url);
  expect(readJson(host.credentials)).toMatchObject({ token: a.token, server: server.url, deviceId: "device-a1" });
  expect(readFileSync(legacy, "utf8")).toBe(content);

  const elsewhere = await faultProxy(server.url);
  expect((await host.run("whoami", "--server", elsewhere.url)).code).toBe(3);
  expect(elsewhere.requests.items).toEqual([]);
});

test("another program's credentials are not used, and a replaced legacy one is kept", async () => {
  const { server, invite } = await realTeam();
  const host = machine();
  writeFile(join(host.home, ".aicoo", "credentials.json"), '{"token": "theirs", "apiKey": "k"}');
  expect((await host.run("whoami", "--server", server.url)).stderr).toContain("no credential");

  writeFile(host.credentials, '{"token": "from-another-server"}');
  await succeed(host, "login", "--invite", await invite("ben"));
  const backup = readdirSync(dirname(host.credentials)).find((name) => name.endsWith(".bak"));
  expect(readJson(join(dirname(host.credentials), backup))).toEqual({ token: "from-another-server" });
});

test("a credentials file works as an editor saves it, or its fault is named", async () => {
  const { server, ana } = await realTeam();
  const { token } = readJson(ana.credentials);
  const text = `\ufeff{\r\n  "token": "${token}"\r\n}\r\n`;
  for (const path of ["credentials.json", "local-agent/credentials.json"]) {
    const host = machine();
    const file = writeFile(join(host.home, ".aicoo", path), text);
    expect((await succeed(host, "whoami", "--server", server.url)).json.handle).toBe("ana");
    for (const broken of [Buffer.from(text, "utf16le"), `{"token": "${token}",}`]) {
      writeFile(file, broken);
      const { stderr } = await host.run("whoami", "--server", server.url);
      expect(stderr).toContain(`${file} cannot be read: it is not JSON in UTF-8`);
      expect(stderr).not.toContain(token);
    }
  }
});

test("someone who has not joined is pointed to their invite, and not to the default server", async () => {
  const { code, stderr } = await machine().run("agents");
  expect(code).toBe(3);
  expect(stderr).toMatch(/has not joined a team[\s\S]*onboard --runtime claude-code --invite LINK/);
});

test("an admin invites beside the running server, lists and removes; a card shows in the directory", async () => {
  const { server, ana } = await realTeam();
  const link = await succeed(server.host, "admin", "invite", "ben", "--db", server.db, "--url", server.url, "--json");
  const ben = machine();
  await succeed(ben, "login", "--invite", link.json.url);
  await succeed(ben, "card", "--role", "Backend", "--skill", "Billing: tax \u001b[2J", "--boundary", "No deploys");
  const { stdout } = await ana.run("agents");
  expect(stdout).toMatch(/@ben .*Backend.*\n +Skill +Billing: tax \\u001b\[2J\n +Boundary +No deploys/);

  expect((await ben.run("admin", "members")).code).toBe(6);
  expect((await succeed(ana, "admin", "invite", "ben", "--recover")).stderr).toContain("takes over that account");
  await succeed(ana, "admin", "remove", "@ben");
  expect((await ana.run("admin", "members", "--json")).json).toMatchObject([{ handle: "ana", role: "admin" }]);
  expect((await ben.run("agents")).code).toBe(3);
});

test("logging out revokes the token and stops the bridge, but remembers the server", async () => {
  const { server, ana } = await realTeam();
  const { token } = readJson(ana.credentials);
  await succeed(ana, "start", "--adapter", "fake");
  await succeed(ana, "logout");
  expect(readJson(ana.credentials)).toEqual({ server: server.url, updatedAt: expect.any(String) });
  expect(existsSync(`${ana.spool}.run.json`)).toBe(false);
  expect((await ana.run("whoami", "--token", token)).stderr).toContain("revoked");
});
