import { join } from "node:path";
import * as z from "zod";
import { ConnectQuery } from "../../protocol/routes.ts";
import type { Workspace } from "../workspace.ts";
import { listState, readState, writeState } from "./files.ts";
import type { Folders } from "./folders.ts";

export const Stored = z.object({ id: z.string(), folder: z.string(), project: ConnectQuery });

/** The projects that this machine's workspaces have joined, and have not yet taken leave of. */
export class Joined {
  private readonly folder: string;

  constructor(home: string, machine: string) {
    this.folder = join(home, "joined", machine);
  }

  add(workspace: Workspace): void {
    writeState(join(this.folder, `${workspace.project.project}-${workspace.id}.json`), workspace);
  }

  /** By file: where a folder is off, or where one in `current` now belongs to another project. */
  left(folders: Folders, current: Workspace[] = []): Map<string, Workspace> {
    const left = new Map<string, Workspace>();
    for (const file of listState(this.folder)) {
      const was = readState(Stored, file);
      const now = current.find(({ id }) => id === was?.id);
      const moved = now !== undefined && now.project.project !== was?.project.project;
      if (was && (moved || !folders.isEnabled(was.folder))) left.set(file, was);
    }
    return left;
  }
}
