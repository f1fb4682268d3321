import {
  CLOSE,
  parseUp,
  TOO_MANY_OPEN,
  type FrameOf,
  type UpFrame,
} from "../../../protocol/frames.ts";
import { HOUR_MS, LIMITS, MINUTE_MS } from "../../../protocol/limits.ts";
import type { Links } from "../../../protocol/links.ts";
import { messageOf } from "../../../protocol/parse.ts";
import { PROTOCOL, VERSION } from "../../../protocol/version.ts";
import { log } from "../../log.ts";
import type { ActionTracker } from "../changes/tracker.ts";
import type { CommandQueue } from "../commands/queue.ts";
import type { ThreadWriter } from "../conversations/thread-writer.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Policy } from "../policy/policy.ts";
import type { Budget } from "../quota/budget.ts";
import type { Throttle } from "../quota/throttle.ts";
import type { Requests } from "../requests/requests.ts";
import { tellDialogHolder } from "../requests/suppressed-dialogs.ts";
import { readyKey, type Machine, type Socket } from "./bridges.ts";
import type { Machines } from "./machines.ts";
import type { Queries } from "./queries.ts";
import type { Targets } from "./targets.ts";

type StoredFrame = Exclude<UpFrame, { type: "hello" | "progress" | "findings" | "locate" }>;

/** Gives links to the project's channel, and to the threads of these workspaces. */
export type Locate = (machine: string, workspaces: string[]) => Links;

/** Checks each frame from a bridge, and passes it to its feature. No frame can make a decision. */
export class FrameHandler extends Feature {
  constructor(
    shared: Shared,
    private readonly targets: Targets,
    private readonly machines: Machines,
    private readonly requests: Requests,
    private readonly commands: CommandQueue,
    private readonly actions: ActionTracker,
    private readonly threads: ThreadWriter,
    private readonly queries: Queries,
    private readonly policy: Policy,
    private readonly budget: Budget,
    private readonly throttle: Throttle,
    private readonly locate: Locate,
  ) {
    super(shared);
  }

  /** Everything is stored before this returns. Only a progress frame gives a promise. */
  receive(socket: Socket, data: string | ArrayBuffer): Promise<void> | void {
    const { machine, bridge } = socket.peer;
    const refuse = (code: string, message: string, id?: string): void =>
      socket.send({ type: "refused", code, message, id });
    if (this.project.isRevoked(machine.id)) return;
    const parsed = typeof data === "string" && !isTooLarge(data) ? parseUp(data) : undefined;
    if (!this.throttle.admit(socket, parsed?.value)) return;
    if (typeof data !== "string") return refuse("malformed", "Frames must be JSON text.");
    if (!parsed) return refuse("too_large", `A frame may hold at most ${LIMITS.frameBytes} bytes.`);
    if (!parsed.ok) return refuse("malformed", `Malformed frame: ${parsed.problem}`, parsed.id);
    const frame = parsed.value;
    // Characters stand for storage, and a file's parts are never stored.
    if (frame?.type !== "findings" || !frame.part) this.budget.count("chars", data.length);
    if (frame?.type === "hello") return this.greet(socket, frame);
    if (bridge === undefined) return refuse("no_hello", "The first frame must be a hello.");
    if (frame?.type === "findings") return this.queries.answer(machine.id, frame.query, frame);
    if (frame?.type === "progress") return this.threads.showProgress(machine, frame);
    if (frame?.type === "locate") {
      const links = this.locate(machine.id, frame.workspaces);
      return socket.send({ type: "located", query: frame.query, ...links });
    }
    try {
      if (frame) this.transact(() => this.store(socket, bridge, frame));
    } catch (error) {
      this.announceFailure(machine, error);
      return refuse("failed", "The relay could not handle it.", parsed.id);
    }
    // A frame type from a later release is acknowledged too, or it would fill the bridge's journal.
    if (parsed.id !== undefined) socket.send({ type: "ack", id: parsed.id });
  }

  /**
   * Storing this notice tests the storage. If that fails too, as when the day's quota is spent, the
   * throw closes the socket, and the bridge sends the frame again. If not, the frame is at fault.
   */
  private announceFailure(machine: Machine, error: unknown): void {
    const key = this.project.noticeKey(HOUR_MS, "failed", machine.id);
    // The notice includes the time, so that publishing it again still writes a row.
    const notice = { kind: "frame_failed", machine: machine.name, at: Date.now() } as const;
    this.transact(() => this.publisher.publish(key, notice));
    log("frame_failed", { error: messageOf(error) });
  }

  private greet(socket: Socket, hello: FrameOf<"hello">): void {
    const { machine } = socket.peer;
    if (hello.protocol > PROTOCOL) {
      const reason = `This bridge is newer than the relay (${VERSION}). Deploy the relay again.`;
      return socket.close(CLOSE.incompatible, reason);
    }
    if (hello.protocol < PROTOCOL) {
      this.project.noteOutdated(machine, hello.version);
      const reason = `This bridge is too old for the relay. Upgrade Gravity Relay on this machine to ${VERSION}, extension included.`;
      return socket.close(CLOSE.incompatible, reason);
    }
    this.project.clearOutdated(machine.id);
    for (const workspace of this.project.keptDisabled(machine.id)) {
      socket.send({ type: "disable", workspace });
    }
    socket.update({ ...socket.peer, bridge: hello.bridge, version: hello.version });
    socket.send({ type: "welcome", version: VERSION, now: Date.now() });
    socket.send({ type: "auto", ...this.policy.auto() });
  }

  private store(socket: Socket, bridge: string, frame: StoredFrame): void {
    const { machine } = socket.peer;
    switch (frame.type) {
      case "status":
        return this.status(socket, frame);
      case "disabled":
        this.project.keepDisabled(machine.id, frame.workspace, frame.unsaved === true);
        for (const other of frame.unsaved ? this.bridges.online(machine.id) : []) {
          this.bridges.send(other, { type: "disable", workspace: frame.workspace });
        }
        return this.machines.abandon(machine.id, "disabled", frame.workspace);
      case "lost": {
        // A crash can damage many journal entries, so those of one minute share a notice.
        const key = this.project.noticeKey(MINUTE_MS, "lost", machine.id);
        return this.publisher.publish(key, { kind: "event_lost", machine: machine.name });
      }
      case "waiting":
        if (!this.requests.report(machine, bridge, frame)) {
          const message = `A project may have at most ${LIMITS.openRequests} open requests.`;
          return this.bridges.send(socket, { type: "refused", code: TOO_MANY_OPEN, message });
        }
        if (!frame.ask.holding || this.project.get().away) return;
        // The owner is at the desk, and gets the agent's own dialog unless a rule has answered.
        return tellDialogHolder(this.bridges, "release", this.requests.find(machine, frame.ref));
      case "outcome":
        return this.requests.applyOutcome(machine, bridge, frame);
      case "ran": {
        const { ref, wait, exitCode, output } = frame;
        return this.requests.noteShellResult(machine, { ...ref, wait }, { exitCode, output });
      }
      case "result":
        return this.commands.applyResult(machine, frame);
      case "action_result":
        return this.actions.applyResult(machine, frame);
      default:
        return this.threads.write(machine, bridge, frame);
    }
  }

  private status(socket: Socket, status: FrameOf<"status">): void {
    const { agents } = status;
    const { machine } = socket.peer;
    socket.update({
      ...socket.peer,
      statusAt: Date.now(),
      ready: agents.filter(({ ready }) => ready).map(readyKey),
      // A socket's attachment has room for only 16 kB.
      problems: [status, ...agents].flatMap(({ problem }) => problem ?? []).slice(0, 3),
    });
    const conversing = agents.filter(({ requestsOnly }) => !requestsOnly);
    this.targets.update(machine, conversing);
    this.machines.reroute(machine.id);
  }
}

/** A UTF-16 unit takes at most three bytes of UTF-8, so most frames need no measuring. */
function isTooLarge(frame: string): boolean {
  if (frame.length * 3 <= LIMITS.frameBytes) return false;
  return frame.length > LIMITS.frameBytes || new Blob([frame]).size > LIMITS.frameBytes;
}
