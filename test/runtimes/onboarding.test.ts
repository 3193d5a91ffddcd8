import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { BIN, realTeam, startProcess, succeed } from "../support/cli.js";
import { ownerHome } from "./support/owner-home.js";
import { REAL_RUNTIMES } from "./support/rig.js";
import { scriptedModel } from "./support/scripted-model.js";

test.each(REAL_RUNTIMES)(
  "%s: once onboarded, it answers from a service that starts on a bare PATH",
  async (runtime) => {
    const [{ ana, invite }, model] = await Promise.all([realTeam(), scriptedModel()]);
    const owner = ownerHome(model);
    const bare = { HOME: owner.env.HOME, PATH: "" };
    const ccd = (env, ...args) => startProcess(process.execPath, [BIN, ...args], { env, cwd: owner.project }).done;
    onTestFinished(() => void spawnSync(process.execPath, [BIN, "stop"], { env: bare }));

    const joined = await ccd(owner.env, "onboard", "--runtime", runtime, "--invite", await invite("ben"));
    expect(joined).toMatchObject({ code: 0, stderr: expect.stringContaining("Registered the MCP server") });
    await ccd(bare, "stop");
    expect((await ccd(bare, "start")).code).toBe(0);

    await ana.bridge();
    await succeed(ana, "connect", "@ben");
    await ccd(bare, "accept");

    expect((await succeed(ana, "delegate", "@ben", "What are you working on?")).stdout).toBe(
      "echo: What are you working on?\n",
    );
    expect(model.requests.at(-1).raw).toContain("What are you working on?");
    expect(readFileSync(`${bare.HOME}/.aicoo/local-agent/ccd.spool.log`, "utf8")).toContain("delegation skill");
  },
  120_000,
);
