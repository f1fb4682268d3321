import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { LIMITS } from "../protocol/limits.ts";
import type { ConnectQuery } from "../protocol/routes.ts";
import { head } from "../protocol/text.ts";
import { workspaceId } from "./state/folders.ts";

export interface Workspace {
  id: string;
  folder: string;
  project: ConnectQuery;
}

/** Git's files are read directly, so that a project is the same with or without git on the PATH. */
export function workspaceAt(folder: string, machine: string): Workspace {
  const origin = originOf(folder);
  const identity = origin ? `origin ${origin}` : `folder ${machine} ${folder}`;
  return {
    id: workspaceId(folder),
    folder,
    project: {
      project: createHash("sha256").update(identity).digest("hex").slice(0, 32),
      name: head(basename(folder).trim(), LIMITS.nameChars) || "project",
    },
  };
}

/** The branch, or the start of the commit's id when there is none. */
export function branchOf(folder: string): string | undefined {
  const git = gitFolder(folder);
  const pointer = git && textOf(join(git, "HEAD"));
  // A repository that keeps its refs in tables leaves a placeholder, which starts with a dot.
  return /^ref: refs\/heads\/([^.].*)|^([0-9a-f]{8})/.exec(pointer ?? "")?.findLast(Boolean);
}

/** The same text for every spelling of one remote, and no credentials. Undefined for a local path. */
export function normaliseRemote(remote: string): string | undefined {
  const match =
    /^[a-z][\w+.-]*:\/\/(?:[^/]*@)?([^/:]+)(?::\d*)?\/([^?#]+)/i.exec(remote) ??
    /^(?:[^/]*@)?([^/:\\]{2,}):(?!\/\/)(.+)/.exec(remote);
  const [, host, path] = match ?? [];
  if (host === undefined || path === undefined) return undefined;
  const parts = path.split("/").filter((part) => part !== "");
  return [host, ...parts]
    .join("/")
    .toLowerCase()
    .replace(/\.git$/, "");
}

function originOf(folder: string): string | undefined {
  const git = gitFolder(folder);
  if (git === undefined) return undefined;
  const shared = resolve(git, textOf(join(git, "commondir")) ?? ".");
  const sections = (textOf(join(shared, "config")) ?? "").split(/^\s*\[/m);
  const origin = sections.find((section) => /^remote\s+"origin"\s*]/i.test(section));
  const url = /^\s*url\s*=\s*"?([^"\r\n]+)/im.exec(origin ?? "")?.[1];
  return url === undefined ? undefined : normaliseRemote(url.trim());
}

function gitFolder(folder: string): string | undefined {
  const git = join(folder, ".git");
  if (!existsSync(git)) return dirname(folder) === folder ? undefined : gitFolder(dirname(folder));
  // In a worktree or a submodule, `.git` is a file that points at the real folder.
  const pointer = /^gitdir: (.+)/.exec(textOf(git) ?? "")?.[1];
  return pointer === undefined ? git : resolve(folder, pointer);
}

function textOf(file: string): string | undefined {
  try {
    return readFileSync(file, "utf8").trim();
  } catch {
    return undefined;
  }
}
