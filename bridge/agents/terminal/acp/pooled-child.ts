import { messageOf } from "../../../../protocol/parse.ts";
import { Timer } from "../../../system/timer.ts";
import type { AcpConnection } from "./connection.ts";
import { prepareChild, type Placement } from "./placement.ts";
import type { PoolLimits } from "./pool.ts";
import type { AcpServer } from "./server.ts";
import type { AcpSession } from "./session.ts";

/** How often a child with a hung session looks whether its other sessions have finished. */
const DRAIN_MS = 250;

/** What a child that lives on is doing with a session that has left it. */
export interface Departure {
  /** The agent still owed it an answer, and so may still be working on it. */
  hung: boolean;
  /** Resolves once the agent has let go of it, or has ended. */
  released: Promise<void>;
}

/** One child in the pool: which sessions it may take, and when it ends. */
export class PooledChild {
  /** Rejects with the reason why it did not start. */
  readonly ready: Promise<AcpConnection>;
  private connection: AcpConnection | undefined;
  private readonly members = new Set<AcpSession>();
  private readonly folderKeys = new Map<string, string>();
  private readonly departures = new Map<AcpServer, Departure>();
  private readonly startedAt = Date.now();
  private usedAt = 0;
  private retired = false;
  private ended = false;
  private readonly timer = new Timer();

  constructor(
    program: string,
    readonly first: Placement,
    private readonly limits: PoolLimits,
    private readonly onEnded: () => void,
  ) {
    this.ready = this.start(program);
  }

  get isEmpty(): boolean {
    return this.members.size === 0;
  }

  get isWarm(): boolean {
    return this.connection?.features !== undefined && this.isOpen;
  }

  takes({ workspace, settings, folder, folderKey }: Placement): boolean {
    const same = workspace === this.first.workspace && settings === this.first.settings;
    return same && this.isOpen && (this.folderKeys.get(folder) ?? folderKey) === folderKey;
  }

  add(member: AcpSession, { folder, folderKey }: Placement): void {
    this.timer.clear();
    this.members.add(member);
    this.folderKeys.set(folder, folderKey);
  }

  /** Resolves once no earlier close of this session is under way, which could hit its next turn. */
  async released(session: string | undefined): Promise<void> {
    for (const [server, { released }] of this.departures)
      if (server.session === session) await released;
  }

  /** It takes no further session. */
  retire(): void {
    this.retired = true;
  }

  /** Undefined if the child has ended, as it does unless it is of use to another session. */
  remove(member: AcpSession, why: string, usedAt: number): Departure | undefined {
    if (!this.members.delete(member) || this.ended) return undefined;
    const { server } = member;
    const hung = server?.awaitsAnswer ?? false;
    this.usedAt = Math.max(this.usedAt, usedAt);
    if (hung ? this.isIdle : this.isEmpty && (!server || this.warmMs <= 0)) this.end(why);
    if (!server || this.ended) return undefined;
    const departure = { hung, released: this.close(server) };
    this.departures.set(server, departure);
    // If the whole child has hung, its other sessions would wait for ever.
    if (hung) void this.connection?.timed(this.connection.hasRead());
    this.review();
    return departure;
  }

  end(why: string): void {
    if (this.ended) return;
    this.ended = true;
    this.timer.stop();
    this.onEnded();
    this.connection?.end(why);
    for (const member of this.members) member.end(why);
  }

  /** Whether it takes further sessions. One that is still starting may yet. */
  private get isOpen(): boolean {
    const { connection } = this;
    const shares = connection?.features ? connection.router.shared : true;
    const young = Date.now() - this.startedAt < this.limits.shareMs;
    const sound = !this.ended && !this.retired && !this.hasHung;
    return this.first.settings !== undefined && shares && young && sound;
  }

  private get hasHung(): boolean {
    return [...this.departures.values()].some(({ hung }) => hung);
  }

  private get isIdle(): boolean {
    return [...this.members].every((member) => member.idleSince() !== undefined);
  }

  /** How much longer it is kept with no session. */
  private get warmMs(): number {
    return this.isOpen ? this.usedAt + this.limits.idleMs - Date.now() : 0;
  }

  private async start(program: string): Promise<AcpConnection> {
    try {
      const connect = await prepareChild(program, this.first, this.limits.answerMs);
      if (this.ended) throw new Error("The bridge has stopped.");
      const connection = (this.connection = connect());
      void connection.ended.then(({ message }) => this.end(message));
      await connection.initialize();
      return connection;
    } catch (error) {
      this.end(messageOf(error));
      throw error;
    }
  }

  /** A session that the agent will not close counts as hung, since only the child's end frees it. */
  private async close(server: AcpServer): Promise<void> {
    const connection = await this.ready;
    const giveUp = (): void => {
      const departure = this.departures.get(server);
      if (departure) departure.hung = true;
      this.review();
    };
    try {
      await connection.timed(server.close(), giveUp);
      this.departures.delete(server);
      this.review();
    } catch {
      giveUp();
      await connection.ended;
    }
  }

  private review(): void {
    if (this.hasHung) {
      // Its idle sessions lose nothing, since their next prompts load them in another child.
      if (this.isIdle) this.end("It was ended because a conversation in it had hung.");
      else this.timer.set(DRAIN_MS, () => this.review());
    } else if (this.isEmpty) {
      this.timer.set(this.warmMs, () => this.end("It was ended for having nothing to do."));
    }
  }
}
