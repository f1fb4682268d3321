// What the relay's rules and seat belt need, and only this machine knows: where paths really lead.
import { readlinkSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { LIMITS } from "../../protocol/limits.ts";
import { orUndefined } from "../../protocol/parse.ts";
import { pathsOf, resolvePath } from "../../protocol/paths.ts";
import { MachineFacts, type RequestContent } from "../../protocol/request.ts";
import { attachedValues, MOVE, shellWordsOf } from "../../protocol/shell.ts";
import { WorktreeRecords } from "../state/worktrees.ts";
import { isInside } from "../system/paths.ts";
import { resolveHome } from "../system/user-home.ts";
import { AGENT_SETTINGS } from "../agents/registry.ts";
import { maskDetail, secretFilesOf } from "../masking/index.ts";
import { hasStrayGlob } from "./stray-globs.ts";

const MAX_LOOKUPS = 5000;
/** As many links as Linux follows in one path. */
const MAX_HOPS = 40;
const MAX_NESTING = 3;
const SEARCHER = /^(?:[ef]?grep|rg|diff)$/;

/**
 * `workspace` is the enabled folder, or its counterpart in the worktree that asks. Undefined if any
 * fact cannot be found or sent. Only a person can then answer the request.
 */
export function machineFactsOf(
  content: RequestContent,
  workspace: string,
  stateHome: string,
): MachineFacts | undefined {
  if (content.kind !== "permission" || content.subject.length > LIMITS.subjectChars)
    return undefined;
  try {
    const platform = process.platform === "win32" ? "windows" : "posix";
    const place = { platform, home: resolveHome() } as const;
    const disk = new Disk(place, workspace);
    const state = disk.real(stateHome, process.cwd());
    const line = content.windowsShell ? content.subject.replaceAll("\\", "/") : content.subject;
    const words = content.action === "command" ? wordsIn(line) : namesIn(content);
    const folders = new Set([disk.real(content.folder, workspace)]);
    for (const [index, word] of words.entries()) {
      if (!MOVE.test(words[index - 1] ?? "")) continue;
      for (const from of Array.from(folders)) {
        folders.add(disk.real(word, from)).add(disk.real(resolvePath(word, from, place), from));
      }
    }
    // Git's `-C` moves one command only, so nothing starts from where it leads.
    const targets = words.filter((_, index) => words[index - 1] === "-C");
    for (const from of Array.from(folders)) {
      for (const to of targets) folders.add(disk.real(to, from));
    }
    for (const folder of folders) for (const word of new Set(words)) disk.real(word, folder);
    const isCommand = content.action === "command";
    const searches = isCommand && words.some((word) => SEARCHER.test(word));
    const checkouts = checkoutsAmong(disk.paths(), workspace, stateHome);
    const known = {
      ...place,
      workspace,
      checkouts,
      state,
      settings: AGENT_SETTINGS,
      links: disk.links(),
      strayGlob:
        (isCommand && hasStrayGlob(line, [...folders], workspace, place.home)) || undefined,
      secretFiles: searches ? secretFilesOf(workspace) : undefined,
    };
    // A path that holds a secret cannot be sent, and rules would misjudge a masked one.
    const paths = [
      workspace,
      state,
      place.home,
      ...Object.values(checkouts ?? {}).flat(),
      ...known.links.flatMap(({ from, to }) => [from, to]),
      ...(known.secretFiles ?? []),
    ];
    return paths.every((path) => maskDetail(path) === path)
      ? MachineFacts.safeParse(known).data
      : undefined;
  } catch {
    return undefined;
  }
}

function checkoutsAmong(
  paths: string[],
  workspace: string,
  stateHome: string,
): MachineFacts["checkouts"] {
  const records = new WorktreeRecords(stateHome);
  const own = records.around(workspace);
  const named = paths
    .flatMap((path) => records.at(resolve(path)) ?? [])
    .filter(({ root, main }) => root !== own?.root && isInside(main, own?.workspace ?? workspace));
  const main = (own ?? named[0])?.main;
  if (main === undefined) return undefined;
  return { main, own: own?.root ?? main, others: named.map(({ root }) => root) };
}

/** The words as a shell would read them, then the pieces of each, since any may be a path. */
function wordsIn(line: string, depth = 0): string[] {
  const parsed = process.platform === "win32" ? undefined : shellWordsOf(line);
  const words =
    parsed?.map(({ text }) => text) ??
    (line.match(/"[^"]*"|[^\s;&|<>()"]+/g) ?? []).map((text) => text.replaceAll('"', ""));
  const inner = words.flatMap((word) => [
    ...attachedValues(word).map(({ value }) => value),
    ...(/[=@:]/.test(word) ? [word.slice(word.indexOf("=") + 1), ...word.split(/[=@:]/)] : []),
    ...(/[\s;&|<>]/.test(word) && depth < MAX_NESTING ? wordsIn(word, depth + 1) : []),
  ]);
  return [...words, ...inner];
}

function namesIn(content: RequestContent): string[] {
  const paths = pathsOf(content);
  if (paths.length > 0) return paths;
  const texts = content.subject.replaceAll("file://", " ").split(/[\s"',]+/);
  return texts.filter((text) => /[\\/]/.test(text) && !text.includes("://"));
}

/** Resolves paths through symbolic links, and remembers each link that it met. */
class Disk {
  private readonly seen = new Map<string, string | undefined>();
  private readonly share: string;
  private steps = 0;

  constructor(
    private readonly place: Pick<MachineFacts, "platform" | "home">,
    workspace: string,
  ) {
    this.share = resolvePath("/", workspace, place).toLowerCase();
  }

  real(path: string, base: string, hops = 0): string {
    if (hops > MAX_HOPS || (this.steps += 1) > 4 * MAX_LOOKUPS) throw new Error("too many paths");
    if (path.length > LIMITS.fieldChars) return path;
    return resolvePath(path, base, this.place, (link) => this.follow(link, hops));
  }

  /** Each path that was resolved, and each folder on the way to one. */
  paths(): string[] {
    return [...this.seen.keys()];
  }

  links(): MachineFacts["links"] {
    return [...this.seen].flatMap(([from, to]) => (to === undefined ? [] : [{ from, to }]));
  }

  private follow(path: string, hops: number): string | undefined {
    if (this.seen.has(path)) return this.seen.get(path);
    if (this.seen.size >= MAX_LOOKUPS) throw new Error("too many paths");
    // Reading another computer's share would send it this user's Windows credentials.
    if (path.startsWith("//") && !path.toLowerCase().startsWith(this.share)) return undefined;
    // These links differ for each process, so ours say nothing about the agent's.
    if (/^\/(?:dev|proc)\//.test(path)) return undefined;
    // Also for a link to something that does not exist yet, which a write would create.
    const target = orUndefined(() => readlinkSync(path));
    const real = target === undefined ? undefined : this.real(target, dirname(path), hops + 1);
    this.seen.set(path, real);
    return real;
  }
}
