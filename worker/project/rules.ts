import type { DownFrame } from "../../protocol/frames.ts";
import { Database, type Storage } from "../database.ts";
import { dropOldHolds } from "../discord/limiter.ts";
import type { Rest } from "../discord/rest.ts";
import type { Log } from "../log.ts";
import type { Settings } from "../settings.ts";
import { Bridges, type Socket } from "./bridges.ts";
import { Commands } from "./commands/commands.ts";
import { CommandStore } from "./commands/store.ts";
import { Conversations } from "./conversations/conversations.ts";
import { ProgressBoard } from "./conversations/progress.ts";
import { ConversationStore } from "./conversations/store.ts";
import { Transcript } from "./conversations/transcript.ts";
import { MIGRATIONS } from "./migrations.ts";
import { Courier } from "./outbox/courier.ts";
import { Drainer } from "./outbox/drainer.ts";
import { Outbox } from "./outbox/outbox.ts";
import { DUE_PER_RUN, type Parts } from "./parts.ts";
import { ProjectStore } from "./project-store.ts";
import { Queries } from "./queries.ts";
import { Holds } from "./requests/holds.ts";
import { Requests } from "./requests/requests.ts";
import { RequestStore } from "./requests/store.ts";

/** Everything that a project's rules need from outside. */
export interface Platform {
  storage: Storage;
  settings: Settings;
  rest: Rest;
  log: Log;
  now: () => number;
  newId: () => string;
  sockets: (machine?: string) => Socket[];
}

/** A project's rules, wired together. Nothing in memory matters, so they can be rebuilt at any step. */
export class Rules {
  readonly parts: Parts;
  readonly stores: {
    requests: RequestStore;
    conversations: ConversationStore;
    commands: CommandStore;
  };
  readonly conversations: Conversations;
  readonly requests: Requests;
  readonly holds: Holds;
  readonly commands: Commands;
  readonly transcript: Transcript;
  readonly progress: ProgressBoard;
  readonly queries = new Queries();
  private readonly db: Database;
  private readonly drainer: Drainer;
  private unsent: [Socket, DownFrame][] = [];

  constructor(readonly platform: Platform) {
    const { storage, settings, now, newId, sockets } = platform;
    const db = (this.db = new Database(storage, MIGRATIONS));
    const parts = (this.parts = {
      project: new ProjectStore(db),
      outbox: new Outbox(db, now),
      bridges: new Bridges(sockets, now),
      owners: settings.OWNER_IDS,
      now,
      newId,
      send: (socket: Socket, frame: DownFrame) => void this.unsent.push([socket, frame]),
    });
    const stores = (this.stores = {
      requests: new RequestStore(db),
      conversations: new ConversationStore(db),
      commands: new CommandStore(db),
    });
    this.conversations = new Conversations(stores.conversations, stores.requests, parts);
    this.requests = new Requests(stores.requests, this.conversations, parts);
    this.commands = new Commands(stores.commands, this.conversations, parts);
    this.transcript = new Transcript(
      stores.conversations,
      this.conversations,
      this.commands,
      parts,
    );
    this.holds = new Holds(stores.requests, this.conversations, parts);
    const onPosted = (key: string, whole: boolean): void =>
      this.transact(() => this.holds.posted(key, whole));
    const courier = new Courier({ ...platform, ...parts, db, onPosted });
    this.progress = new ProgressBoard(courier, now);
    this.drainer = new Drainer(parts.outbox, courier, now);
  }

  /** Frames wait for the commit: a decision that was rolled back must never reach a machine. */
  transact<T>(change: () => T): T {
    try {
      const result = this.db.transaction(() => {
        const changed = change();
        this.conversations.flush((conversation) => {
          if (!conversation.quiet) this.requests.reveal(conversation.id);
          this.commands.advance(conversation);
        });
        return changed;
      });
      for (const [socket, frame] of this.unsent) socket.send(frame);
      this.drainer.wake();
      return result;
    } finally {
      this.unsent = [];
      this.conversations.reset();
    }
  }

  async runDue(): Promise<void> {
    this.transact(() => {
      for (const rules of [this.requests, this.commands, this.transcript]) rules.runDue();
      this.parts.outbox.removeExpired(DUE_PER_RUN);
    });
    await this.drainer.drain();
    if (this.nextDue() !== Infinity) return;
    // These make room for their own successors, and none may be coming.
    this.parts.project.forgetSightings(this.parts.now());
    dropOldHolds(this.db, this.parts.now());
  }

  /** When `runDue` next has work, or Infinity. */
  nextDue(): number {
    const { outbox } = this.parts;
    const stored = Object.values(this.stores).map((store) => store.nextDue());
    return Math.min(...stored, outbox.nextDue(), outbox.nextExpiry());
  }
}
