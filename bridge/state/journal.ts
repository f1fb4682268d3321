import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { JournalFrame } from "../../protocol/frames.ts";
import { LIMITS } from "../../protocol/limits.ts";
import { messageOf } from "../../protocol/parse.ts";
import { Slug, type ConversationRef } from "../../protocol/request.ts";
import type { Log } from "../system/log.ts";
import { listState, readIfSound, readState, writeState } from "./files.ts";
import type { Workspace } from "./joined.ts";
import {
  byConversation,
  gapNotice,
  itemOf,
  NO_CONVERSATION_TAG,
  oldestDroppable,
  tagOf,
  conversationKey,
  type GapCause,
  type JournalItem,
} from "./journal-items.ts";

/** The limit on conversations' events. Outcomes and results are never dropped. */
const MAX_EVENTS = 1000;

type WithoutId<Frame> = Frame extends unknown ? Omit<Frame, "id"> : never;
export type JournalEntry = WithoutId<JournalFrame>;

/**
 * Frames that the relay has yet to acknowledge, a file each. Any bridge on the workspace may send
 * them, so those of a window that crashed go out with the next, and a repeat changes nothing.
 * An event that cannot be kept is replaced by a notice.
 */
export class Journal {
  private readonly folder: string;
  /** Oldest first. */
  private index = new Map<string, JournalItem>();
  /** By conversation: the reply that will be its turn's last, unless another comes. */
  private readonly latestReplies = new Map<string, JournalItem>();
  private stamp = 0;
  private failing = false;

  constructor(
    home: string,
    machine: string,
    project: string,
    private readonly log: Log,
  ) {
    this.folder = join(home, "journal", machine, project);
  }

  items(): JournalItem[] {
    return [...this.index.values()];
  }

  holdsEnd(ref: ConversationRef, turn: string): boolean {
    const ends = this.items().filter((item) => item.type === "turn_end" && item.turn === turn);
    return ends.some(
      ({ thread }) => thread && conversationKey(thread.ref) === conversationKey(ref),
    );
  }

  /** Takes in what other bridges have left for these workspaces. */
  load(workspaces: string[]): void {
    const items = this.items();
    const damaged: string[] = [];
    for (const id of this.listIds().filter((listed) => !this.index.has(listed))) {
      const frame = this.readFile(id);
      if (frame === "damaged") damaged.push(id);
      else if (frame) items.push(itemOf(frame));
    }
    const threads = new Map(items.map(({ id, thread }) => [id.split("-")[2], thread]));
    for (const id of damaged) {
      const tag = id.split("-")[2];
      const thread = tag === undefined ? undefined : threads.get(tag);
      // The relay asks again for an outcome or a result that it lacks.
      if (tag === NO_CONVERSATION_TAG) this.remove(id);
      else items.push(thread ? this.store(gapNotice(id, thread, "damaged")) : { id, type: "lost" });
    }
    this.index = new Map();
    this.latestReplies.clear();
    for (const item of items.sort((a, b) => (a.id < b.id ? -1 : 1))) {
      if (!item.ref || workspaces.includes(item.ref.workspace)) this.add(item);
    }
  }

  append(entry: JournalEntry): void {
    // Ids sort in the order that they were made.
    this.stamp = Math.max(this.stamp + 1, Date.now());
    const tag = "title" in entry ? tagOf(entry.ref) : NO_CONVERSATION_TAG;
    const id = `${this.stamp.toString(36).padStart(9, "0")}-${randomBytes(4).toString("hex")}-${tag}`;
    const frame: JournalFrame = { ...entry, id };
    const { thread, key } = itemOf(frame);
    const known = key && this.findReply(key, tag);
    if (known) return this.add(known);
    this.add(this.store(thread && !isSendable(frame) ? gapNotice(id, thread, "refused") : frame));
    if (this.index.size > MAX_EVENTS) this.trim();
  }

  /** Undefined if it is gone, as when another bridge has sent it. */
  read(item: JournalItem): JournalFrame | undefined {
    const frame = item.unwritten ?? this.readFile(item.id);
    if (frame === "damaged")
      return this.replaceWithNotice(item, "damaged") ? this.read(item) : undefined;
    if (!frame) this.index.delete(item.id);
    return frame;
  }

  /** Changes a reply's text on disk, so that it holds for whichever bridge sends it. */
  reword(item: JournalItem, edit: (text: string) => string): void {
    const frame = item.type === "said" ? this.read(item) : undefined;
    if (frame?.type !== "said") return;
    item.unwritten = this.store({ ...frame, text: edit(frame.text) }).unwritten;
  }

  /** The relay will never take this entry. */
  refused(id: string): void {
    const item = this.index.get(id);
    if (item) this.replaceWithNotice(item, "refused");
  }

  remove(id: string): void {
    this.index.delete(id);
    try {
      rmSync(this.file(id), { force: true });
    } catch (error) {
      this.warnOnce(error);
    }
  }

  /** Tries again to write the entries that only this process holds. */
  saveUnwritten(): void {
    for (const item of this.items()) {
      if (item.unwritten) item.unwritten = this.store(item.unwritten).unwritten;
    }
  }

  /**
   * An adapter that resumes a turn reports again the replies that are still waiting, also those
   * that another bridge wrote. With two copies, only one would get what `reword` changes.
   */
  private findReply(key: string, tag: string): JournalItem | undefined {
    const own = this.items().find((item) => item.key === key && item.id.endsWith(tag));
    if (own) return own;
    for (const id of this.listIds().filter((it) => it.endsWith(tag) && !this.index.has(it))) {
      const frame = this.readFile(id);
      if (frame !== "damaged" && frame?.type === "said" && frame.key === key) return itemOf(frame);
    }
    return undefined;
  }

  private add(item: JournalItem): void {
    this.index.set(item.id, item);
    if (!item.thread) return;
    const key = conversationKey(item.thread.ref);
    const latest = this.latestReplies.get(key);
    if (item.type === "said") this.latestReplies.set(key, item);
    if (item.type === "turn_end" && latest) latest.turn = item.turn;
    if (item.type === "turn_end" || item.type === "turn_start") this.latestReplies.delete(key);
  }

  private trim(): void {
    while (this.items().filter(({ thread }) => thread).length > MAX_EVENTS) {
      const thread = byConversation(this.items()).find(
        (items) => oldestDroppable(items).length > 0,
      );
      if (!thread) return;
      for (const item of oldestDroppable(thread)) this.drop(item, thread);
    }
  }

  /** Events that are dropped side by side share one notice. */
  private drop(item: JournalItem, thread: JournalItem[]): void {
    if (!this.exists(item)) return this.remove(item.id);
    const left = thread.filter(({ id }) => this.index.has(id));
    const at = left.indexOf(item);
    const [notice, second] = [left[at - 1], left[at + 1]].filter(
      (beside) => beside?.type === "gap" && this.exists(beside),
    );
    if (notice) this.remove(item.id);
    else this.replaceWithNotice(item, "full");
    if (second) this.remove(second.id);
  }

  /** Puts a notice in an event's place. False for any other entry, which is just removed. */
  private replaceWithNotice(item: JournalItem, cause: GapCause): boolean {
    const thread = item.type === "gap" ? undefined : item.thread;
    if (!thread) this.remove(item.id);
    else {
      const cleared = { sent: false, turn: undefined, unwritten: undefined };
      Object.assign(item, cleared, this.store(gapNotice(item.id, thread, cause)));
    }
    return thread !== undefined;
  }

  private store(frame: JournalFrame): JournalItem {
    try {
      writeState(this.file(frame.id), frame);
      this.failing = false;
      return itemOf(frame);
    } catch (error) {
      this.warnOnce(error);
      return { ...itemOf(frame), unwritten: frame };
    }
  }

  /** An entry that a newer release wrote, or that cannot be opened just now, is left for later. */
  private readFile(id: string): JournalFrame | "damaged" | undefined {
    try {
      const frame = readState(JournalFrame, this.file(id));
      return frame && { ...frame, id };
    } catch (error) {
      this.log.warn(`Could not read a journal entry: ${messageOf(error)}`);
      return messageOf(error).startsWith(`${this.file(id)} is damaged`) ? "damaged" : undefined;
    }
  }

  private listIds(): string[] {
    try {
      const names = listState(this.folder).map((file) => basename(file, ".json"));
      return names.filter((name) => Slug.safeParse(name).success);
    } catch (error) {
      this.warnOnce(error);
      return [];
    }
  }

  private warnOnce(error: unknown): void {
    if (!this.failing) this.log.warn(`Could not use the journal: ${messageOf(error)}`);
    this.failing = true;
  }

  private exists({ id, unwritten }: JournalItem): boolean {
    return unwritten !== undefined || existsSync(this.file(id));
  }

  private file(id: string): string {
    return join(this.folder, `${id}.json`);
  }
}

/** Hands a workspace's entries to the journal of the project that it has moved to. */
export function moveJournal(home: string, machine: string, from: Workspace, project: string): void {
  const folder = join(home, "journal", machine);
  for (const file of listState(join(folder, from.project.project))) {
    if (readIfSound(JournalFrame, file)?.ref.workspace !== from.id) continue;
    mkdirSync(join(folder, project), { recursive: true, mode: 0o700 });
    renameSync(file, join(folder, project, basename(file)));
  }
}

/** Checked here, because the relay's refusal would come after later events, or name no entry. */
function isSendable(frame: JournalFrame): boolean {
  const fits = Buffer.byteLength(JSON.stringify(frame)) <= LIMITS.frameBytes;
  return fits && JournalFrame.safeParse(frame).success;
}
