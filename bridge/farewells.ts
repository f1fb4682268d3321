import { rmSync } from "node:fs";
import { Link } from "./link.ts";
import type { Folders } from "./state/folders.ts";
import { Joined } from "./state/joined.ts";
import type { Pairing } from "./state/pairing.ts";
import type { Timing } from "./timing.ts";
import type { Workspace } from "./workspace.ts";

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
  private readonly record: Joined;
  private readonly links = new Map<string, Link>();

  constructor(private readonly options: Options) {
    this.record = new Joined(options.home, options.pairing.machine);
  }

  get pending(): boolean {
    return this.links.size > 0;
  }

  joined(workspace: Workspace): void {
    this.record.add(workspace);
  }

  /** Owed where a folder is off, or where one in `current` now belongs to another project. */
  send(current: Workspace[]): void {
    const owed = this.record.left(this.options.folders, current);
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
