import { LIMITS } from "../../../protocol/limits.ts";
import type { ConnectQuery, FolderIdentity } from "../../../protocol/routes.ts";
import { keyOf } from "../../ids.ts";
import type { Stub } from "../../remote.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Machine } from "../machines/bridges.ts";
import type { DirectoryCore, Presence } from "../machines/directory.ts";
import type { Machines } from "../machines/machines.ts";
import type { Targets } from "../machines/targets.ts";
import { idOf, type Rule } from "../policy/rule.ts";
import type { RuleStore } from "../policy/rule-store.ts";
import type { Requests } from "../requests/requests.ts";
import type { FormerProject } from "../views.ts";

type Joining = ConnectQuery & { machine: Machine };
type JoiningFolder = Joining & FolderIdentity;

type AdmissionResult = { kind: "admitted" | "revoked" } | { kind: "moved"; project: string };

/** A project's calls to the Directory, and to other projects. */
export interface OtherProjects {
  directory: Stub<Pick<DirectoryCore, "reserveName" | "forget">>;
  admissionOf(project: string): Pick<Admission, "inherit">;
}

/**
 * Decides whether a bridge may connect, and sends an unrelated folder to another project. A
 * project's id cannot tell such folders apart: it leaves out a remote's port, and a folder keeps
 * the id that it first joined under, even if its remote changes.
 */
export class Admission extends Feature {
  constructor(
    shared: Shared,
    private readonly store: RuleStore,
    private readonly targets: Targets,
    private readonly requests: Requests,
    private readonly machines: Machines,
    private readonly others: OtherProjects,
  ) {
    super(shared);
  }

  async admit(
    joining: Joining,
    identity: FolderIdentity | undefined,
    presence: Presence,
  ): Promise<AdmissionResult> {
    this.project.ensureExists(joining.project, joining.name);
    this.project.setPresence(presence);
    if (identity && !this.project.isRevoked(joining.machine.id)) {
      const folder = { ...joining, ...identity };
      const other = await this.otherProjectFor(folder);
      await (other === undefined ? this.reserveName(folder) : this.moveOut(folder, other));
      if (other !== undefined) return { kind: "moved", project: other };
    }
    // The machine may have been revoked since the Directory let it through, or during the wait.
    return { kind: this.project.isRevoked(joining.machine.id) ? "revoked" : "admitted" };
  }

  /** Takes over the deny and ask rules of the project that a folder is leaving. Safe to repeat. */
  async inherit(folder: JoiningFolder, from: FormerProject, rules: Rule[]): Promise<void> {
    this.project.ensureExists(folder.project, folder.name);
    await this.reserveName(folder);
    this.transact(() => {
      const own = new Map(this.store.lasting().map((rule) => [idOf(rule), rule]));
      for (const rule of rules) {
        const room = own.has(idOf(rule)) || own.size < LIMITS.rules;
        if (!room || own.get(idOf(rule))?.effect === "deny") continue;
        own.set(idOf(rule), rule);
        this.store.save(rule);
      }
      this.requests.reconsider();
      const move = { machine: folder.machine.name, folder: folder.name, rules: rules.length };
      this.publisher.publish(noticeKey(folder), { kind: "moved_in", ...move, from });
    });
  }

  /** Undefined if the folder belongs here. Otherwise the id of the project where it does. */
  private async otherProjectFor(folder: JoiningFolder): Promise<string | undefined> {
    const { identity, endpoint, name } = folder;
    const row = this.project.get();
    // Where unrelated folders share a project, it stays with the folder that it is named after.
    const namesake = this.targets.all().some(({ folderName }) => folderName === row.name);
    const yields = identity !== row.id && name !== row.name && namesake;
    if (row.identity === null ? yields : row.identity !== identity) {
      return identity === row.id ? derivedId(row.id) : identity;
    }
    this.project.setIdentity(identity);
    return this.project.acceptEndpoint(endpoint) ? undefined : derivedId(`${row.id} ${endpoint}`);
  }

  /** A folder that has worked here takes the deny and ask rules along, before it may leave. */
  private async moveOut(folder: JoiningFolder, to: string): Promise<void> {
    const { machine, workspace, name } = folder;
    if (!this.targets.hasWorkspace(machine.id, workspace)) return;
    const rules = this.store.lasting().filter(({ effect }) => effect !== "allow");
    await this.others
      .admissionOf(to)
      .inherit({ ...folder, project: to }, this.project.get(), rules);
    this.transact(() => {
      this.machines.abandon(machine.id, "moved", workspace);
      if (this.project.get().channel_id === null) return;
      const notice = { kind: "moved_out", machine: machine.name, folder: name } as const;
      this.publisher.publish(noticeKey(folder), notice);
    });
  }

  private async reserveName({ parent, machine }: JoiningFolder): Promise<void> {
    const { id, name, named } = this.project.get();
    if (named) return;
    this.project.rename(await this.others.directory.reserveName(id, name, [parent, machine.name]));
  }
}

/** It includes the project, since Discord drops a post whose key it has just seen in any channel. */
function noticeKey({ project, machine, workspace }: JoiningFolder): string {
  return keyOf("moved", project, machine.id, workspace);
}

async function derivedId(text: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  const bytes = [...new Uint8Array(digest).slice(0, 16)];
  return bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
