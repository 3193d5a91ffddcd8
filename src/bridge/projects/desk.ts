import { isAbsolute } from "node:path";
import { previewFolder, resolveShareableFolder } from "../../access/index.js";
import { inertLine } from "../../base/terminal-text.js";
import { findRow } from "../../db/prepared.js";
import { CcdError, isRefusal } from "../../protocol/errors.js";
import type { ConsentMode, Grant } from "../../protocol/grants.js";
import type { Access, Preview, ProjectGrant } from "../../protocol/local-api/projects.js";
import { grantStateCode } from "../../protocol/states.js";
import type { BridgeContext } from "../context.js";
import type { ProjectRow, SpoolTx } from "../spool/tables.js";
import type { Peer } from "../turns/peer.js";
import { askerOf } from "../turns/store.js";
import { activeProjects, addProject, endProjects, findProject, type Terms } from "./store.js";
import { viewOfProject } from "./view.js";

/** By handle, where a request or an ask has told this device one. */
async function holderOf({ sql }: SpoolTx, { grant_id, peer_principal, peer_device }: ProjectRow): Promise<string> {
  const request = grant_id === null ? undefined : await findRow(sql, "grants", { id: grant_id });
  const turns = sql.selectFrom("turns").selectAll().where("peer_principal", "=", peer_principal);
  const turn = await turns.orderBy("seq", "desc").limit(1).executeTakeFirst();
  return request?.requester ?? `${turn ? askerOf(turn) : peer_principal} (${peer_device})`;
}

/** Where the owner gives and ends access to folders. */
export class ProjectDesk {
  readonly #context: BridgeContext;
  /** By grant: access that takes effect when the accept under way succeeds. */
  readonly #accepting = new Map<string, { terms: Terms; project?: ProjectRow }>();

  constructor(context: BridgeContext) {
    this.#context = context;
  }

  /** Whatever was given for one run of the bridge ends here, also after a crash. */
  async endLastRun(): Promise<void> {
    await this.#context.spool.write(async (tx) => {
      const passing = (await activeProjects(tx.sql)).filter(({ scope }) => scope !== "always");
      await endProjects(this.#context, tx, passing, "bridge_stopped");
    });
  }

  async allow(terms: Terms): Promise<ProjectGrant> {
    return viewOfProject(await this.#context.spool.write((tx) => this.#add(tx, terms)));
  }

  /** Accepts a request and gives its terms: both, or neither. */
  async accept(
    request: Grant,
    terms: Terms,
    mode?: ConsentMode,
  ): Promise<{ grant: Grant; projectGrant: ProjectGrant }> {
    const { spool, transport } = this.#context;
    const { id } = request;
    await this.#requirePendingHere(request);
    if (this.#accepting.has(id)) throw new CcdError("already_running", `${id} is being accepted already.`);
    const accepting: { terms: Terms; project?: ProjectRow } = { terms };
    this.#accepting.set(id, accepting);
    try {
      const grant = await transport.acceptGrant(id, mode).catch(async (error: unknown) => {
        // Only the answer may have been lost.
        const current = isRefusal(error) ? undefined : await transport.getGrant(id).catch(() => undefined);
        if (current?.status === "active") return current;
        throw error;
      });
      await spool
        .write((tx) => this.activated(tx, id))
        .catch(async (error: unknown) => {
          await transport.revokeGrant(id);
          throw error;
        });
      if (!accepting.project) throw new Error("The project grant was not stored.");
      return { grant, projectGrant: viewOfProject(accepting.project) };
    } catch (error) {
      const { project } = accepting;
      this.#accepting.delete(id);
      if (project) await this.revoke(project.id);
      throw error;
    } finally {
      this.#accepting.delete(id);
    }
  }

  /** The grant's first ask follows its activation in the stream, and may beat the server's answer to the accept. */
  async activated(tx: SpoolTx, grantId: string): Promise<void> {
    const accepting = this.#accepting.get(grantId);
    if (!accepting || accepting.project) return;
    const project = await this.#add(tx, accepting.terms);
    tx.afterCommit(() => {
      accepting.project = project;
    });
  }

  async list(all: boolean): Promise<ProjectGrant[]> {
    const { read } = this.#context.spool;
    const everything = read.selectFrom("project_grants").selectAll().orderBy("seq");
    return (await (all ? everything.execute() : activeProjects(read))).map(viewOfProject);
  }

  async revoke(id: string): Promise<ProjectGrant> {
    const project = await this.#context.spool.write(async (tx) => {
      const found = await findProject(tx.sql, id);
      if (found?.ended_at === null) await endProjects(this.#context, tx, [found], "revoked");
      return findProject(tx.sql, id);
    });
    if (project) return viewOfProject(project);
    throw new CcdError("not_found", `There is no project grant ${id}.`, { next: "See `ccd trusted-access list`." });
  }

  async preview(folder: string): Promise<Preview> {
    const real = this.#resolve(folder);
    return { folder: real, ...(await previewFolder(real, this.#context.privacy.protectedPaths)) };
  }

  async #add(tx: SpoolTx, terms: Terms): Promise<ProjectRow> {
    const known = await activeProjects(tx.sql);
    const project = await addProject(this.#context, tx, terms);
    if (project.folder !== null && !known.some(({ id }) => id === project.id)) {
      const title = inertLine(`${await holderOf(tx, project)} now has ${project.preset} access`);
      const body = inertLine(
        `${viewOfProject(project).opens.join(" ")} To end it: ccd trusted-access revoke ${project.id}`,
      );
      tx.afterCommit(() => this.#context.tellOwner(title, body));
    }
    return project;
  }

  #resolve(folder: string): string {
    if (!isAbsolute(folder)) throw new CcdError("invalid_request", "folder: must be an absolute path");
    return resolveShareableFolder(folder, this.#context.privacy);
  }

  /** Checks what the owner asks for. `consent` is the grant that it is given with, and ends with on a revoke. */
  termsOf({ principalId, deviceId }: Peer, access: Access, consent?: { grantId: string; mode?: ConsentMode }): Terms {
    const { preset, folder, scope, askBeforeWrite, reviewReplies, liveContext } = access;
    if (folder === undefined && (preset !== "chat-only" || liveContext)) {
      throw new CcdError("invalid_request", "That access needs a folder.", { next: "Name one with --folder DIR." });
    }
    return {
      peer_principal: principalId,
      peer_device: deviceId,
      preset,
      folder: folder === undefined ? null : this.#resolve(folder),
      scope: consent?.mode === "once" ? "once" : scope,
      ask_before_write: Number(askBeforeWrite),
      review_replies: Number(reviewReplies),
      live_context: Number(liveContext),
      grant_id: consent?.grantId ?? null,
    };
  }

  /** Access lives on this device, so the grant must be about to freeze to it. */
  async #requirePendingHere(grant: Grant): Promise<void> {
    const { transport, connection } = this.#context;
    if (grant.status !== "pending") {
      throw new CcdError(
        grantStateCode(grant.status),
        `${grant.id} is ${grant.status}, so there is nothing to accept.`,
        {
          next: "To share a folder without a request, use `ccd trusted-access allow`.",
        },
      );
    }
    const published = grant.recipient.targetOfferId === undefined && (await transport.getDefaultRoute());
    if (published && published.endpointId !== connection.route?.endpoint_id) {
      throw new CcdError("wrong_target", "Your default route leads to another bridge, which this folder is not on.", {
        next: "Accept on that device, or restart this bridge to make it your default route.",
      });
    }
  }
}
