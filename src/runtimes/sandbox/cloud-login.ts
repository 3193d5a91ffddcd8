import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../options.js";
import { homeOf } from "../process/environment.js";
import type { Mount } from "./mounts.js";

export type Cloud = "aws" | "google" | "azure";

export interface CloudLogin {
  keeps(variable: string): boolean;
  mounts: Mount[];
  sandboxObstacle?: string;
}

export function helperObstacle(setting: string): string {
  return `the login comes from a command (${setting}), which may need any of the owner's files.`;
}

/** What a runtime needs to log in through a cloud provider. Without one, no cloud credential reaches it. */
export function cloudLogin(cloud: Cloud | undefined, env: Environment): CloudLogin {
  const home = homeOf(env);
  switch (cloud) {
    case "aws": {
      const config = env.AWS_CONFIG_FILE ?? join(home, ".aws", "config");
      const helped = existsSync(config) && /^\s*credential_process\b/m.test(readFileSync(config, "utf8"));
      return {
        keeps: (variable) => variable.startsWith("AWS_"),
        mounts: [
          { path: join(home, ".aws"), access: "read" },
          { path: join(home, ".aws", "sso", "cache"), access: "write" },
        ],
        sandboxObstacle: helped ? helperObstacle("credential_process") : undefined,
      };
    }
    case "google":
      return {
        keeps: (variable) => /^(GOOGLE_|GCLOUD_|CLOUDSDK_|CLOUD_ML_|VERTEX_)/.test(variable),
        mounts: [{ path: env.CLOUDSDK_CONFIG ?? join(home, ".config", "gcloud"), access: "read" }],
      };
    case "azure":
      return {
        keeps: (variable) => variable.startsWith("AZURE_"),
        mounts: [],
        sandboxObstacle: env.ANTHROPIC_FOUNDRY_API_KEY ? undefined : helperObstacle("az"),
      };
    default:
      return { keeps: () => false, mounts: [] };
  }
}
