// One process at a time may write to a session. This decides which, as a conversation moves.
import { messageOf } from "../../../protocol/parse.ts";
import {
  BUSY,
  declined,
  SPANS_OFF_FOLDER,
  type ConversationHistory,
  type Exchange,
  type Handover,
  type PastConversation,
  type PreparedCommand,
  type PromptCommand,
} from "../adapter.ts";
import type { AcpAdapter } from "./acp/adapter.ts";
import { AcpRecords } from "./acp/records.ts";
import type { HookAdapter } from "./hooks/adapter.ts";
import { unreachable } from "./hooks/commands.ts";
import type { TerminalContext } from "./profile.ts";
import { SessionLinks } from "./sessions/links.ts";
import { mayBeOpenInTerminal } from "./sessions/open-terminals.ts";
import { PastSessions } from "./sessions/past.ts";
import { SessionPlaces } from "./sessions/places.ts";
import { verifySession } from "./sessions/verify.ts";

export class TerminalHandover implements ConversationHistory {
  private readonly links: SessionLinks;
  private readonly places: SessionPlaces;
  private readonly past: PastSessions;
  private readonly records: AcpRecords;

  constructor(
    private readonly context: TerminalContext,
    private readonly acp: AcpAdapter,
    private readonly desk: HookAdapter | undefined,
  ) {
    this.links = new SessionLinks(context);
    this.places = new SessionPlaces(context);
    this.past = new PastSessions(context);
    this.records = new AcpRecords(context);
  }

  recent(): AsyncIterable<PastConversation> {
    return this.past.recent();
  }

  lastExchange(conversation: string): Promise<Exchange> {
    return this.past.lastExchange(conversation);
  }

  /** The terminal that has the session gets the prompt. If it cannot, only a fork may take it. */
  async preparePrompt(command: PromptCommand): Promise<PreparedCommand> {
    const refusal = await this.prepareAtDesk(command);
    const forks = command.fork && refusal?.kind === "declined" && refusal.result.canFork;
    if (refusal && !forks) return refusal;
    const { conversation } = command;
    if (forks || !this.acp.ranLast(conversation)) {
      await this.past.search(conversation).catch((error: unknown) => this.warn(error));
      if (this.context.offFolderOf?.(conversation)) return declined(SPANS_OFF_FOLDER);
    }
    return forks ? this.prepareFork(command) : this.acp.prepare({ ...command, fork: false });
  }

  async handOver(conversation: string): Promise<Handover> {
    const { agent, user } = this.context;
    const open = await this.desk?.isAtDesk(conversation);
    const checkout = await this.acp.handOver(conversation);
    const session = this.links.sessionOf(conversation);
    const folder = await verifySession(agent, session, checkout, user).catch((error: unknown) => {
      throw new Error(`${agent.name} has nothing to resume. ${messageOf(error)}`, { cause: error });
    });
    if (folder === undefined) throw new Error("That session belongs to another folder.");
    this.links.link(conversation, session);
    return { folder, command: [agent.program, ...agent.sessions.resumeArgs(session)], open };
  }

  /** Undefined if a turn from Discord has the session, or no terminal can have it. */
  private async prepareAtDesk(command: PromptCommand): Promise<PreparedCommand | undefined> {
    const { agent, folder } = this.context;
    const { conversation } = command;
    if (this.acp.isBusy(conversation)) return undefined;
    if (await this.desk?.isAtDesk(conversation)) return this.desk?.prepare(command);
    const session = this.links.sessionOf(conversation);
    const record = this.records.read(conversation);
    if (record && record.session === undefined) return undefined;
    // With no hook to say so, only the store shows that a terminal has used the session since.
    const endedAt = record?.child && record.turn?.endedAt;
    const used =
      endedAt &&
      (await this.past.promptedSince(session, endedAt).catch((error: unknown) => this.warn(error)));
    if (used) this.acp.release(conversation);
    const ranLast = this.acp.ranLast(conversation);
    // Windows shows no terminals, so our own child would pass for one.
    if (ranLast && process.platform === "win32") return undefined;
    const inWorkspace = (cwd: string): boolean => this.places.workspaceOf(cwd) === folder;
    // If hooks saw the session close, or we ran it last, a terminal beside it most likely has another.
    const known = ranLast || this.desk?.activityOf(conversation);
    const suspect = known ? undefined : inWorkspace;
    if (!(await mayBeOpenInTerminal(agent.program, session, suspect))) return undefined;
    const detail = `${agent.name} runs in a terminal that may have this conversation open. Quit it there and send this again.`;
    return { kind: "declined", result: unreachable(this.context, detail) };
  }

  /** A fork has only what was stored when it was made, so the desk must be at rest until it is used. */
  private async prepareFork(command: PromptCommand): Promise<PreparedCommand> {
    const { conversation } = command;
    const before = this.desk?.activityOf(conversation);
    if (before?.busy) return BUSY;
    const prepared = await this.acp.prepare(command);
    if (prepared.kind === "declined") return prepared;
    return {
      ...prepared,
      send: async () => {
        const now = this.desk?.activityOf(conversation);
        if (!now?.busy && now?.turn === before?.turn) return prepared.send();
        this.acp.release(conversation);
        return { result: "busy" };
      },
    };
  }

  /** A store that cannot be read, as SQLite's on an old Node, must not keep every prompt back. */
  private warn(error: unknown): undefined {
    this.context.log.warn(
      `${this.context.agent.name}'s sessions were not read: ${messageOf(error)}`,
    );
  }
}
