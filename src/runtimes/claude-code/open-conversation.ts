import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod";
import type { Launcher } from "../process/launcher.js";
import { parseJson, RuntimeProcess } from "../process/runtime-process.js";
import { isSameFolder } from "../same-folder.js";
import { WORK_FOLDER } from "./setup.js";

const agentsSchema = z.array(z.object({ cwd: z.string(), sessionId: z.uuid() }).optional().catch(undefined)).catch([]);

export interface OpenConversation {
  sessionId: string;
  transcript: string;
}

/** Of the conversations that the owner has open in exactly `folder`, the one that moved last. */
export async function findOpenConversation(
  launcher: Launcher,
  projects: string,
  folder: string,
): Promise<OpenConversation | undefined> {
  const { stdout } = await RuntimeProcess.output(launcher.unconfined(["agents", "--json"]));
  const saved = agentsSchema.parse(parseJson(stdout)).flatMap((agent) => {
    if (agent === undefined || basename(agent.cwd) === WORK_FOLDER || !isSameFolder(agent.cwd, folder)) return [];
    return readdirSync(projects, { withFileTypes: true })
      .filter((project) => project.isDirectory())
      .flatMap((project) => {
        const transcript = join(projects, project.name, `${agent.sessionId}.jsonl`);
        const movedAt = statSync(transcript, { throwIfNoEntry: false })?.mtimeMs;
        return movedAt === undefined ? [] : [{ sessionId: agent.sessionId, transcript, movedAt }];
      });
  });
  return saved.sort((a, b) => b.movedAt - a.movedAt)[0];
}
