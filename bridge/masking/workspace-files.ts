// Keeps up with one workspace's credential files, on demand, with no timer or watcher.
import { existsSync, readdirSync, readFileSync, realpathSync, statSync, type Stats } from "node:fs";
import { basename, join, relative, sep } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { LIMITS, SECOND_MS } from "../../protocol/limits.ts";
import { innerLinesOf, isCredentialFile } from "./credential-files.ts";
import { secretsInFile } from "./known-values.ts";

/** Folders are searched from the top down: the first few each time, and the rest now and then. */
const NEAR_FOLDERS = 40;
const ALL_FOLDERS = 2000;
const FULL_SEARCH_MS = 30 * SECOND_MS;
const MAX_FILES = LIMITS.credentialFiles;
const MAX_BYTES = 256 * 1024;
/** How many values are kept for each file, counting those that it held earlier. */
const MAX_VALUES = 1000;
/** File times can be this coarse, so a file newer than this may change again and keep its stamp. */
const TIME_GRAIN_MS = 2 * SECOND_MS;
const SKIPPED =
  /^(?:node_modules|\.git|\.hg|\.?venv|site-packages|__pycache__|vendor|target|dist|build|\.next|\.cache|Library|AppData)$/;

interface Listing {
  stamp: string | undefined;
  folders: string[];
  files: string[];
}

interface CredentialFile {
  stamp?: string | undefined;
  /** Where a link leads, from the workspace. A diff shows the file under this name. */
  realPath?: string;
  values: Set<string>;
  innerLines: Set<string>;
}

function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string | undefined {
  return Math.abs(Date.now() - ctimeMs) < TIME_GRAIN_MS
    ? undefined
    : [ino, size, mtimeMs, ctimeMs].join();
}

function newestOf(held: string[], earlier: Set<string>): Set<string> {
  return new Set([...new Set([...held, ...earlier])].slice(0, MAX_VALUES));
}

export class WorkspaceFiles {
  private listings = new Map<string, Listing>();
  private readonly files = new Map<string, CredentialFile>();
  private searchedAt = -Infinity;

  constructor(private readonly folder: string) {}

  /** A value that was replaced or deleted stays, since it may still be valid. */
  values(): string[] {
    return [...this.files.values()].flatMap(({ values }) => [...values]);
  }

  /** A `.env` counts whatever it holds, since a plain word can be a password too. */
  withSecrets(): string[] {
    return [...this.files]
      .filter(([name, { values }]) => values.size > 0 || basename(name).startsWith(".env"))
      .filter(([name]) => existsSync(join(this.folder, name)))
      .map(([name, { realPath }]) => realPath ?? name);
  }

  isLinkedTo(path: string): boolean {
    return [...this.files.values()].some(({ realPath }) => realPath === path);
  }

  hasInnerLine(line: string): boolean {
    return [...this.files.values()].some(({ innerLines }) => innerLines.has(line));
  }

  /** True if there are new values. */
  refresh(): boolean {
    const full = performance.now() - this.searchedAt > FULL_SEARCH_MS;
    if (full) this.searchedAt = performance.now();
    for (const path of this.search(full)) {
      if (!this.files.has(path) && this.files.size < MAX_FILES)
        this.files.set(path, { values: new Set(), innerLines: new Set() });
    }
    return Array.from(this.files, ([path, file]) => this.read(path, file)).includes(true);
  }

  private search(full: boolean): string[] {
    const limit = full ? ALL_FOLDERS : NEAR_FOLDERS;
    const earlier = this.listings;
    // A full search forgets the folders that have gone.
    if (full) this.listings = new Map();
    const queue = [""];
    const found: string[] = [];
    for (const folder of queue) {
      const listing = this.list(folder, earlier.get(folder));
      if (!listing) continue;
      this.listings.set(folder, listing);
      queue.push(...listing.folders.slice(0, limit - queue.length));
      found.push(...listing.files);
    }
    return found;
  }

  private list(folder: string, known: Listing | undefined): Listing | undefined {
    try {
      const stamp = stampOf(statSync(join(this.folder, folder)));
      if (stamp !== undefined && stamp === known?.stamp) return known;
      const listing: Listing = { stamp, folders: [], files: [] };
      for (const entry of readdirSync(join(this.folder, folder), { withFileTypes: true })) {
        const path = join(folder, entry.name);
        if (entry.isDirectory()) {
          if (!SKIPPED.test(entry.name)) listing.folders.push(path);
        } else if (listing.files.length < MAX_FILES && isCredentialFile(path))
          listing.files.push(path);
      }
      return listing;
    } catch {
      // It has gone, or is not ours to read.
      return undefined;
    }
  }

  private read(name: string, file: CredentialFile): boolean {
    const path = join(this.folder, name);
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      // Reading a pipe, which a password manager may put there, would block.
      if (!stats?.isFile() || stats.size > MAX_BYTES) return false;
      const stamp = stampOf(stats);
      if (stamp !== undefined && stamp === file.stamp) return false;
      // Not `TextDecoder`, because Windows PowerShell's `>` saves UTF-16.
      const text = legacyHookDecode(readFileSync(path));
      const held = secretsInFile(text).slice(0, MAX_VALUES);
      file.innerLines = newestOf(innerLinesOf(text), file.innerLines);
      file.stamp = stamp;
      file.realPath = relative(this.folder, realpathSync(path)).replaceAll(sep, "/");
      if (held.every((value) => file.values.has(value))) return false;
      file.values = newestOf(held, file.values);
      return true;
    } catch {
      // The agent, which runs as the same user, cannot read it either.
      return false;
    }
  }
}
