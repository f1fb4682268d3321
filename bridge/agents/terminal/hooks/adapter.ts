import { isDeepStrictEqual } from "node:util";
import type { AgentControls } from "../../../../protocol/agent-controls.ts";
import { HOUR_MS, SECOND_MS } from "../../../../protocol/limits.ts";
import { messageOf, parseValue } from "../../../../protocol/parse.ts";
import { Id } from "../../../../protocol/request.ts";
import { Folders, realFolder } from "../../../state/folders.ts";
import { readProcess, type ProcessId } from "../../../system/process-table/index.ts";
import { processExists } from "../../../system/processes.ts";
import {
  declined,
  SPANS_OFF_FOLDER,
  type AgentHealth,
  type AgentCommand,
  type PreparedCommand,
  type RequestStatus,
  type RequestId,
  type Adapter,
} from "../../adapter.ts";
import type { TerminalContext } from "../profile.ts";
import { SessionLinks } from "../sessions/links.ts";
import { SessionPlaces } from "../sessions/places.ts";
import { Pane, paneIdOf } from "../tmux/pane.ts";
import { prepareTerminalPrompt, prepareTerminalStop, terminalCommandsOf } from "./commands.ts";
import type { HookEvent, HookProfile, HookSignal } from "./profile.ts";
import { textDigest, TerminalRecords, titleOf, type TerminalRecord } from "./records.ts";
import { HookSession, type HookSessionContext } from "./session.ts";
import type { HookCall } from "./socket/hook-call.ts";
import { HookListener } from "./socket/listener.ts";
import { MissedCalls } from "./socket/missed.ts";

/** How long a hook that outlasted its bridge has to find this one. */
const CALL_BACK_MS = 5 * SECOND_MS;
const SESSIONS_KEPT = 100;
const SHELL = /^-?(?:[abdkz]|ba|da|fi|t?c|pw)?sh$/;

/** Follows one agent's terminal sessions in one workspace, through the agent's hooks. */
export class HookAdapter implements Adapter {
  private readonly context: HookSessionContext;
  private readonly folders: Folders;
  private readonly places: SessionPlaces;
  private readonly listener = new HookListener((hook) => this.enqueue(hook));
  private readonly sessions = new Map<string, HookSession>();
  /** Hook calls are routed one at a time, in the order that they came. */
  private queue: Promise<void> = Promise.resolve();
  /** When each request that we do not know, but whose hook still runs, was first read. */
  private readonly unknownRequests = new Map<string, number>();
  private state: AgentHealth = { ready: false, absent: true };
  private stopped = false;
  private warned: string | undefined;

  constructor(context: TerminalContext, hooks: HookProfile) {
    const records = new TerminalRecords(context.stateHome, context.folder, context.agent.id);
    const missed = new MissedCalls(context.stateHome, context.agent.id, hooks.turnEvents);
    this.context = { ...context, hooks, records, missed, links: new SessionLinks(context) };
    this.folders = new Folders(context.stateHome);
    this.places = new SessionPlaces(context);
    void this.listen();
  }

  health(): AgentHealth {
    return this.state;
  }

  /** Whether a terminal may still run the conversation. If not, a prompt continues it over ACP. */
  async isAtDesk(conversation: string): Promise<boolean> {
    const session = this.sessionOf(conversation);
    if (!session) return false;
    // ACP must not continue a session that has been in a folder that is off, as it would not know.
    return this.anyOff(session.record.folders) || (await session.readState())?.state !== "closed";
  }

  /** What hooks have shown of the conversation's session. Undefined if none has come from it. */
  activityOf(conversation: string): { turn: string | undefined; busy: boolean } | undefined {
    const session = this.sessionOf(conversation);
    if (!session) return undefined;
    const busy = session.runningTurn !== undefined || session.requests.hasPending;
    return { turn: session.record.turn?.id, busy };
  }

  async readRequest({ conversation, wait: id }: RequestId): Promise<RequestStatus> {
    const session = this.sessionOf(conversation);
    await session?.check();
    const status = session?.requests.read(id);
    if (status) return status;
    if (session && this.mayCallBack(id)) {
      return { kind: "unreadable", detail: "Its hook has not called back yet." };
    }
    // The terminal may still show the dialog, but no hook ties it to this bridge any more.
    const cause = (await this.isAtDesk(conversation)) ? "unreachable" : undefined;
    return { kind: "ended", ending: { kind: "gone", cause } };
  }

  resume(conversation: string, id: string): void {
    const session = this.sessionOf(conversation);
    const turn = session?.record.turn;
    if (turn?.id === id) return turn.end ? session?.reportEnd(turn) : void session?.check();
    const source = session?.source ?? { conversation, title: "", folders: [this.context.folder] };
    this.context.onEvent(source, { type: "turn_end", turn: id, end: "paused", tookMs: 0 });
  }

  async prepare(command: AgentCommand): Promise<PreparedCommand> {
    const session = command.kind === "start" ? undefined : this.sessionOf(command.conversation);
    if (!session || command.kind === "start") return declined("No terminal is running it.");
    if (this.anyOff(session.record.folders)) return declined(SPANS_OFF_FOLDER);
    await session.check();
    return command.kind === "stop"
      ? prepareTerminalStop(session, command.turn)
      : prepareTerminalPrompt(session, command);
  }

  /** A terminal keeps its own mode. */
  async controls(conversation: string): Promise<AgentControls> {
    const session = this.sessionOf(conversation);
    return { commands: session ? terminalCommandsOf(session) : [] };
  }

  async verify(command: AgentCommand, mark: string): Promise<boolean> {
    if (command.kind === "start") return false;
    const turn = this.sessionOf(command.conversation)?.record.turn;
    if (!turn) return false;
    if (command.kind === "stop") return turn.id !== mark || turn.end !== undefined;
    return turn.id !== mark && turn.prompt === textDigest(command.text);
  }

  stop(): void {
    this.stopped = true;
    this.listener.stop();
    for (const session of this.sessions.values()) session.stop();
  }

  /** A request's id starts with the pid of its hook, which may still be looking for a bridge. */
  private mayCallBack(request: string): boolean {
    const now = Date.now();
    for (const [id, at] of this.unknownRequests)
      if (now - at > HOUR_MS) this.unknownRequests.delete(id);
    const pid = Number.parseInt(request);
    if (!(pid > 0 && processExists(pid))) return false;
    const since = this.unknownRequests.get(request) ?? now;
    this.unknownRequests.set(request, since);
    return now - since < CALL_BACK_MS;
  }

  private async listen(): Promise<void> {
    const { stateHome, agent, folder, records, missed } = this.context;
    const problem = await this.listener
      .listen(stateHome, agent.id, folder)
      .then(() => undefined, messageOf);
    let gaps: string[] = [];
    try {
      // An agent is listed only once it has been used in this workspace.
      const absent = records.prune() === 0;
      missed.prune();
      gaps = missed.sessions();
      if (problem !== undefined) throw new Error(problem);
      this.state = { ready: !absent, absent };
    } catch (error) {
      this.warn(`its hooks cannot be heard: ${messageOf(error)}`);
    }
    if (!this.state.ready || this.stopped) return;
    this.context.onHealth();
    for (const id of gaps) void this.find(id)?.check();
  }

  private enqueue(hook: HookCall): void {
    this.queue = this.queue
      .then(() => this.route(hook))
      .catch((error: unknown) => {
        hook.release();
        this.warn(`a hook's call was not understood: ${messageOf(error)}`);
      });
  }

  private async route(hook: HookCall): Promise<void> {
    const { hooks, folder, user } = this.context;
    const { payload, event: name, cwd, parent } = hook.hello;
    const workspace = this.places.workspaceOf(cwd);
    // An enabled folder inside ours is another workspace, and has an adapter of its own.
    const ours = workspace === folder || !this.folders.isEnabled(workspace);
    const wanted = ours && this.folders.isEnabled(folder);
    const event = wanted ? await hooks.read({ payload, event: name, cwd, user }) : undefined;
    if (!event || !parseValue(Id, event.session).ok) return hook.release();
    const { session: id, signal, transcript } = event;
    const known = this.find(id);
    const spanned = (event.folders ?? []).map((path) => this.places.workspaceOf(realFolder(path)));
    const before = known?.record.folders ?? [];
    // The folder where a session starts is one of its own. `onTool` judges where it goes later.
    const folders = [...new Set([folder, ...(known ? before : [workspace]), ...spanned])];
    const conversation = this.context.links.conversationOf(id);
    this.context.onTool?.(conversation, { cwd, payload });
    if (this.anyOff(folders)) {
      hook.release();
      if (folders.length === before.length) return;
      const session = known ?? this.track({ session: id, title: "", folders, closed: true });
      return session.enterOffFolder(folders);
    }

    // A hook gives up on a bridge that is silent, and what follows can be slow on a busy machine.
    if (signal.kind === "request" && signal.answering) hook.hold();
    if (!known && isEmptyEnding(signal)) return hook.release();
    const process = await findAgentProcess(parent);
    const sameProcess = process !== undefined && isDeepStrictEqual(process, known?.record.process);
    // A session that was resumed while no bridge ran still has its old process on record.
    const open =
      known !== undefined && !(sameProcess ? known.record.closed : await known.hasClosed());
    // A script can continue an open session, and the script's exit does not close the terminal.
    if (signal.kind === "closed" && open && process && !sameProcess) return hook.release();
    // A session does not move within a turn, and the agent would wait while we looked it up.
    const located =
      isEmptyEnding(signal) || (open && signal.kind !== "opened" && signal.kind !== "prompted");
    const record = { session: id, title: "", folders, transcript, process, closed: false };
    const current =
      located && sameProcess
        ? undefined
        : await hooks.readSessionState?.(record).catch(() => undefined);
    // A script's first hook may have come before the agent's files showed that it is a script.
    if (current?.state === "unattended" && sameProcess) known?.update({ closed: true });
    if (current?.state === "unattended" || this.stopped) return hook.release();
    const session = this.find(id) ?? this.track(record);
    void session.enqueue(async () => {
      try {
        if (!located) this.places.recordCheckout(conversation, cwd);
        if (!located) await this.recordLocation(session, { ...event, folders }, process, hook);
        await session.handle(signal, hook);
      } catch (error) {
        hook.release();
        throw error;
      }
    });
  }

  /** Records where a session runs, and marks its tmux pane as ours. */
  private async recordLocation(
    session: HookSession,
    event: HookEvent & Pick<TerminalRecord, "folders">,
    process: ProcessId | undefined,
    { hello }: HookCall,
  ): Promise<void> {
    const { agent, user, hooks } = this.context;
    const before = session.record;
    const same = isDeepStrictEqual(before.process, process);
    const usable = hooks.routes?.acceptsPaste ?? hooks.routes?.stopKey;
    const offered = usable ? paneIdOf(hello.tmux, hello.pane) : undefined;
    let pane = same ? before.pane : undefined;
    if (!pane && offered && process) {
      const adopted = await new Pane(offered, user.env).adopt(agent, process).catch(() => false);
      if (adopted) pane = offered;
    }
    const title = before.title || titleOf(event.title ?? "");
    const transcript = event.transcript ?? before.transcript;
    session.update({ title, folders: event.folders, transcript, process, pane, closed: false });
    if (this.state.ready) return;
    this.state = { ready: true };
    this.context.onHealth();
  }

  private anyOff(folders: string[]): boolean {
    return folders.some((path) => !this.folders.isEnabled(path));
  }

  private sessionOf(conversation: string): HookSession | undefined {
    return this.find(this.context.links.sessionOf(conversation));
  }

  private find(id: string): HookSession | undefined {
    const known = this.sessions.get(id);
    const record = known ? undefined : this.context.records.read(id);
    return known ?? (record && this.track(record));
  }

  private track(record: TerminalRecord): HookSession {
    for (const [id, old] of this.sessions) {
      if (this.sessions.size < SESSIONS_KEPT) break;
      if (old.requests.hasPending || old.runningTurn) continue;
      old.stop();
      this.sessions.delete(id);
    }
    const session = new HookSession(this.context, record);
    this.sessions.set(record.session, session);
    if (this.stopped) session.stop();
    return session;
  }

  private warn(problem: string): void {
    if (problem !== this.warned) this.context.log.warn(`${this.context.agent.name}: ${problem}`);
    this.warned = problem;
  }
}

/** The agent that ran a hook: the first process from the hook's parent up that is not a shell. */
async function findAgentProcess(parent: number): Promise<ProcessId | undefined> {
  const found = parent > 1 ? await readProcess(parent) : undefined;
  if (found && SHELL.test(found.command)) return findAgentProcess(found.ppid);
  return found && { pid: found.pid, started: found.started };
}

/** An ending with no reply or failure, which is no reason to start tracking a session. */
function isEmptyEnding(signal: HookSignal): boolean {
  return signal.kind === "closed" || (signal.kind === "ended" && !signal.reply && !signal.failure);
}
