// Takes a snapshot. After the first, git reads only the files whose size or times have changed.
import { randomUUID } from "node:crypto";
import { existsSync, rmSync, type Stats } from "node:fs";
import { MINUTE_MS, SECOND_MS } from "../../../protocol/limits.ts";
import { forEachInSlices } from "../../system/slices.ts";
import type { Checkout } from "../actions/action.ts";
import { copyIndex, writeTree, type IndexUpdate } from "../git/index-file.ts";
import { omissionOf, OverLimit, refuseTooManyBytes, type Omission } from "../git/limits.ts";
import { DiskView, splitFields, type BytePath } from "../git/paths.ts";
import { GitError, type Git, type GitFault } from "../git/run.ts";
import { headOf } from "../git/uncommitted.ts";
import { looseHeadOf } from "../repository.ts";
import { listFiles, type KindTest } from "./list-files.ts";
import { Modes } from "./modes.ts";
import { SnapshotStore, type Latest, type Snapshot } from "./store.ts";

export interface TakenSnapshot {
  id: string;
  /** When one of its files last changed. A time after a turn began shows that it came too late. */
  changedAt: number;
}

interface Update extends IndexUpdate {
  /** The files in `read` that exist, as they were before git read them. */
  files: Map<BytePath, Stats>;
  removed: BytePath[];
  omitted: Omission[];
}

/** A file that changed this recently could change again, and keep the times that git compares. */
const RECENT_MS = 2 * SECOND_MS;
/** After git has taken too long, or turned out to be missing, it is not tried again for this long. */
const GIVE_UP_MS = 10 * MINUTE_MS;
const LASTING_FAULTS: GitFault[] = ["timeout", "too much output", "missing"];

/** By store: its last snapshot in this process, which the next waits for. */
const queues = new Map<string, Promise<unknown>>();
const givenUp = new Map<string, { error: Error; at: number }>();
let lastListed: { file: string; paths: Promise<Buffer> } | undefined;

export function takeSnapshot(checkout: Checkout): Promise<TakenSnapshot> {
  const store = SnapshotStore.of(checkout);
  const before = queues.get(store.folder) ?? Promise.resolve();
  const taken = before.then(() => takeWithRetries(checkout, store));
  queues.set(
    store.folder,
    taken.catch(() => {}),
  );
  return taken;
}

/** A file can change under git, and another bridge can replace the index. The last try uses none. */
async function takeWithRetries(checkout: Checkout, store: SnapshotStore): Promise<TakenSnapshot> {
  const earlier = givenUp.get(store.folder);
  if (earlier && Date.now() - earlier.at < GIVE_UP_MS) throw earlier.error;
  for (let triesLeft = 2; ; triesLeft -= 1) {
    try {
      store.create();
      return await take(checkout, store, triesLeft > 0 ? store.latest() : undefined);
    } catch (error) {
      if (error instanceof GitError && LASTING_FAULTS.includes(error.fault)) {
        const slow = new Error(`The folder is too large or too slow. ${error.message}`);
        const problem = error.fault === "missing" ? error : slow;
        givenUp.set(store.folder, { error: problem, at: Date.now() });
        throw problem;
      }
      if (error instanceof OverLimit || triesLeft === 0 || !existsSync(checkout.folder))
        throw error;
    }
  }
}

async function take(
  checkout: Checkout,
  store: SnapshotStore,
  saved: Latest | undefined,
): Promise<TakenSnapshot> {
  const { folder } = checkout;
  const startedAt = Date.now();
  const previous =
    saved && existsSync(store.indexFile(saved.index)) ? store.find(saved.snapshot) : undefined;
  const latest = previous && saved;
  const git = store.gitOn(folder);
  const disk = new DiskView(folder);
  const askIndex = async (ask: (file: string) => Promise<Buffer>): Promise<Set<BytePath>> =>
    new Set(latest && splitFields(await ask(store.indexFile(latest.index))));

  const stored = Promise.all([
    askIndex((file) => listIndex(git, file)),
    askIndex((file) => git(["diff-files", "-z", "--name-only"], { env: { GIT_INDEX_FILE: file } })),
  ]);
  const kindTest: KindTest = stored.then(([files, changed]) => (path) => {
    if ((files.has(path) && !changed.has(path)) || !disk.isFolder(path)) return "file";
    return disk.find(`${path}/.git`) === "missing" ? "folder" : "repository";
  });
  const [[known, touched], listed, head] = await Promise.all([
    stored,
    listFiles(checkout, store, kindTest),
    looseHeadOf(folder) ?? headOf(folder),
  ]);
  // Git takes a missing index for an empty one.
  if (latest && !existsSync(store.indexFile(latest.index))) throw new Error("The index has gone.");

  const unnoticed = new Set<BytePath>();
  await forEachInSlices(latest?.recent ?? [], ([path, ctimeMs]) => {
    const found = touched.has(path) ? "missing" : disk.find(path);
    if (typeof found !== "string" && found.ctimeMs !== ctimeMs) unnoticed.add(path);
  });
  const update = await findUpdate(folder, disk, listed.files, { known, touched, unnoticed });
  const unchanged = latest && previous && update.read.length + update.drop.length === 0;
  const index = unchanged ? latest.index : randomUUID();
  try {
    if (latest && !unchanged) copyIndex(store.indexFile(latest.index), store.indexFile(index));
    const tree = unchanged ? previous.tree : await writeTree(git, store.indexFile(index), update);
    const id = store.add({
      tree,
      head,
      ...modesAfter(previous, update, disk).stored(),
      ignored: listed.ignored,
      off: listed.off,
      omitted: [...listed.omitted, ...update.omitted],
    });
    const changedAt = Math.max(latest?.changedAt ?? 0, await lastChange(folder, update, !latest));
    const recent = new Map(latest?.recent);
    for (const [path, { ctimeMs }] of update.files) recent.set(path, ctimeMs);
    const stillRecent = [...recent].filter(([, ctimeMs]) => ctimeMs > startedAt - RECENT_MS);
    if (!unchanged || id !== latest.snapshot || stillRecent.length < recent.size) {
      store.setLatest({ snapshot: id, index, changedAt, recent: stillRecent });
    }
    // Now, since the next snapshot may have a prompt waiting for it.
    void listIndex(store.git, store.indexFile(index));
    return { id, changedAt };
  } catch (error) {
    if (!unchanged) rmSync(store.indexFile(index), { force: true });
    throw error;
  }
}

/** The paths in an index. An index never changes, so the last one that was listed is remembered. */
function listIndex(git: Git, file: string): Promise<Buffer> {
  if (lastListed?.file === file) return lastListed.paths;
  const paths = git(["ls-files", "-z"], { env: { GIT_INDEX_FILE: file } });
  lastListed = { file, paths };
  paths.catch(() => (lastListed = undefined));
  return paths;
}

/** It empties `known`, the previous snapshot's files. Git has seen `touched` change, but not `unnoticed`. */
async function findUpdate(
  folder: string,
  disk: DiskView,
  listed: BytePath[],
  { known, touched, unnoticed }: Record<"known" | "touched" | "unnoticed", Set<BytePath>>,
): Promise<Update> {
  const update: Update = { read: [], drop: [], files: new Map(), removed: [], omitted: [] };
  let bytes = 0;
  await forEachInSlices(listed, (path) => {
    const wasStored = known.delete(path);
    if (wasStored && !touched.has(path) && !unnoticed.has(path)) return;
    const found = disk.find(path);
    const isFile = typeof found !== "string" && (found.isFile() || found.isSymbolicLink());
    const omission = isFile && omissionOf(folder, path, found);
    if (omission) update.omitted.push(omission);
    if (isFile && !omission) {
      if (unnoticed.has(path)) update.drop.push(path);
      update.read.push(path);
      update.files.set(path, found);
      bytes += found.size;
    } else if (wasStored) known.add(path);
  });
  refuseTooManyBytes(bytes);
  for (const path of known) {
    update.removed.push(path);
    // A plain deletion goes with the files to read, which saves writing the index once more.
    update[touched.has(path) && disk.find(path) === "missing" ? "read" : "drop"].push(path);
  }
  return update;
}

function modesAfter(previous: Snapshot | undefined, update: Update, disk: DiskView): Modes {
  const modes = previous ? new Modes(previous) : Modes.fitting([...update.files.values()]);
  for (const path of update.removed) modes.set(path, "missing");
  for (const [path, found] of [...update.files, ...disk.folders]) modes.set(path, found);
  return modes;
}

/** Looks again, since a file may have changed before git came to read it. */
async function lastChange(folder: string, update: Update, isFirst: boolean): Promise<number> {
  const disk = new DiskView(folder);
  let last = 0;
  await forEachInSlices([...update.files.keys(), ...update.removed], (path) => {
    const found = disk.find(path);
    if (typeof found !== "string") last = Math.max(last, found.ctimeMs);
  });
  // A deletion shows only in its folder's time, and a first snapshot cannot tell if there was one.
  for (const found of isFirst || update.removed.length > 0 ? disk.folders.values() : []) {
    if (typeof found !== "string") last = Math.max(last, found.mtimeMs);
  }
  return Math.min(last, Date.now());
}
