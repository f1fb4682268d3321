import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { ConnectQuery } from "../protocol/routes.ts";
import { Link } from "./link.ts";
import type { Folders } from "./state/folders.ts";
import { listState, readState, writeState } from "./state/files.ts";
import type { Pairing } from "./state/pairing.ts";
import type { Timing } from "./timing.ts";
import type { Workspace } from "./workspace.ts";

const Joined = z.object({ id: z.string(), folder: z.string(), project: ConnectQuery });

interface Options {
  home: string;
  pairing: Pairing;
  folders: Folders;
  timing: Timing;
  /** A relay has been told. */
  onTold?: () => void;
}

const SILENT = { info: (): void => {}, warn: (): void => {} };

/**
 * Tells a project that a workspace has left it, so that no card outlives its folder's consent. The
 * debt is on disk: a folder can be turned off with no link, or no bridge, to say so.
 */
export class Farewells {
  private readonly folder: string;
  private readonly links = new Map<string, Link>();

  constructor(private readonly options: Options) {
    this.folder = join(options.home, "joined", options.pairing.machine);
  }

  get pending(): boolean {
    return this.links.size > 0;
  }

  joined(workspace: Workspace): void {
    writeState(join(this.folder, `${workspace.project.project}-${workspace.id}.json`), workspace);
  }

  /** Owed where a folder is off, or where one in `current` now belongs to another project. */
  send(current: Workspace[]): void {
    const owed = new Map<string, Workspace>();
    for (const file of listState(this.folder)) {
      const was = readState(Joined, file);
      const now = current.find(({ id }) => id === was?.id);
      const moved = now !== undefined && now.project.project !== was?.project.project;
      if (was && (moved || !this.options.folders.isEnabled(was.folder))) owed.set(file, was);
    }
    for (const file of this.links.keys()) if (!owed.has(file)) void this.end(file);
    for (const [file, was] of owed)
      if (!this.links.has(file)) this.links.set(file, this.open(file, was));
  }

  async stop(): Promise<void> {
    await Promise.all([...this.links.keys()].map((file) => this.end(file)));
  }

  private open(file: string, { id, project }: Workspace): Link {
    const link: Link = new Link({
      ...this.options,
      project,
      bridge: "farewell",
      log: SILENT,
      onChange: () => {},
      onFrame: ({ type }) => {
        if (type === "welcome") link.send({ type: "disabled", id, workspace: id });
        if (type !== "ack") return;
        rmSync(file, { force: true });
        void this.end(file);
        this.options.onTold?.();
      },
    });
    return link;
  }

  private async end(file: string): Promise<void> {
    const link = this.links.get(file);
    this.links.delete(file);
    await link?.stop();
  }
}
