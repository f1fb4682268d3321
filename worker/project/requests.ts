import type { DownFrame, OutcomeFrame } from "../../protocol/frames.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { Cause, Report } from "../../protocol/request.ts";
import { renderCard, renderHeader } from "../discord/card.ts";
import type { Press } from "../discord/custom-id.ts";
import { plain } from "../discord/markdown.ts";
import type { Bridges, Socket } from "./bridges.ts";
import { dueAt, onAbandoned, onOutcome, onTime, onWaiting } from "./lifecycle.ts";
import type { Outbox } from "./outbox/outbox.ts";
import type { ProjectStore } from "./project-store.ts";
import type { RequestStore } from "./request-store.ts";
import { isLive, type Machine, type Request, type State } from "./state.ts";

export interface Click {
  interaction: string;
  user: string;
  press: Press;
  /** From the form, once it has been submitted. */
  reason?: string;
}

export type ClickResult =
  | { kind: "taken" | "needs_reason" | "unknown" }
  | { kind: "late"; state: State };

interface Parts {
  store: RequestStore;
  project: ProjectStore;
  outbox: Outbox;
  bridges: Bridges;
  owners: string[];
  now(): number;
  newId(): string;
  /** Sends once the running transaction has committed. */
  send(socket: Socket, frame: DownFrame): void;
}

const DUE_PER_RUN = 100;

/** The one path by which a request changes. Every method runs inside its caller's transaction. */
export class Requests {
  constructor(private readonly parts: Parts) {}

  /** False when the project has no room for another open request. */
  report(machine: Machine, bridge: string, report: Report): boolean {
    const { store } = this.parts;
    const known = store.find(machine.id, report.ref);
    const changed = known?.report.digest !== report.digest;
    const others = known?.bridges.filter((other) => other !== bridge) ?? [];
    const bridges = [...others.slice(-3), bridge];
    const next: State | undefined = known ? onWaiting(known.state, changed) : { name: "open" };
    if (!next) {
      if (!known || !isLive(known.state)) return true;
      if (!known.bridges.includes(bridge)) this.save({ ...known, bridges });
      this.putHeader({ ...known, report });
      return true;
    }
    if (!(known && isLive(known.state)) && store.liveCount() >= LIMITS.openRequests) return false;

    const request = { ...(known ?? this.blank(machine, report)), bridges, report };
    this.putHeader(request);
    this.move(request, next);
    return true;
  }

  settle(machine: Machine, bridge: string, frame: OutcomeFrame): void {
    const request = this.parts.store.find(machine.id, frame.ref);
    const next = request && onOutcome(request.state, frame);
    if (!request || !next) return;
    // A window whose agent turned the answer away may hold a stale copy, so another goes next.
    const bridges = request.bridges.toSorted((a, b) => Number(a === bridge) - Number(b === bridge));
    this.move({ ...request, bridges }, next);
  }

  click({ press, user, reason }: Click): ClickResult {
    const found = this.parts.store.get(press.request);
    if (!found) return { kind: "unknown" };
    // Alarms can run late, so deadlines are checked here too.
    const request = this.age(found);
    const { state, report } = request;
    const current = press.revision === request.revision;

    if (current && press.verb === "cancel" && state.name === "decided") {
      if (state.delivery === "held") {
        this.move(request, { name: "open", cancelledBy: user });
        return { kind: "taken" };
      }
    }
    const choice = report.ask.choices.find(({ id }) => id === press.choice);
    if (!current || state.name !== "open" || report.ask.kind !== "permission" || !choice) {
      // They were looking at an old card, so make sure that it is not the one still on show.
      this.parts.outbox.verify(request.id, "writing");
      return { kind: "late", state };
    }
    if (press.verb === "explain") return { kind: "needs_reason" };

    const at = this.parts.now();
    const decision = {
      id: this.parts.newId(),
      choice: choice.id,
      meaning: choice.meaning,
      reason: choice.takesReason ? reason : undefined,
      by: user,
      at,
      expiresAt: at + LIMITS.decisionMs,
    };
    this.dispatch({ ...request, state: { name: "decided", decision, delivery: "held" } });
    return { kind: "taken" };
  }

  /** Hands each live request of a machine to the bridge that now speaks for it. */
  reroute(machine: string): void {
    for (const request of this.liveOn(machine)) this.dispatch(this.age(request));
  }

  abandon(machine: string, cause: Cause, workspace?: string): void {
    for (const request of this.liveOn(machine)) {
      if (workspace !== undefined && request.report.ref.workspace !== workspace) continue;
      this.move(request, onAbandoned(request.state, cause));
      // The folder may be on again already, and its bridge then says that the agent still waits.
      const socket = cause === "disabled" && this.parts.bridges.route(request);
      if (socket) this.parts.send(socket, { type: "watch", ref: request.report.ref });
    }
  }

  runDue(): void {
    const { store, outbox } = this.parts;
    for (const request of store.due(this.parts.now(), DUE_PER_RUN)) {
      if (isLive(request.state)) {
        this.dispatch(this.age(request));
      } else {
        outbox.remove(request.id);
        if (store.remove(request)) outbox.removeThread(request.conversation);
      }
    }
  }

  /** Safe to repeat: a bridge claims each decision once, and reports the same result again. */
  private dispatch(request: Request): void {
    const { state, report } = request;
    if (!isLive(state)) return;
    const socket = this.parts.bridges.route(request);
    if (state.name === "decided") {
      const unsent = state.delivery === "held" ? "held" : "stalled";
      this.move(request, { ...state, delivery: socket ? "sent" : unsent });
    }
    if (!socket) return;
    const { ref, digest } = report;
    if (state.name === "decided" || state.name === "unconfirmed") {
      const { id, choice, meaning, reason, expiresAt } = state.decision;
      const decision = { id, ref, choice, meaning, reason, digest, expiresAt };
      this.parts.send(socket, { type: "decision", ...decision });
    } else {
      this.parts.send(socket, { type: "watch", ref });
    }
  }

  private age(request: Request): Request {
    const next = onTime(request, this.parts.now());
    return next ? this.move(request, next) : request;
  }

  /** The row and its card change together, or not at all. */
  private move(from: Request, state: State): Request {
    const { outbox, project, owners } = this.parts;
    const request = { ...from, state, revision: from.revision + (state.name === "open" ? 1 : 0) };
    this.save(request);
    const card = renderCard(request, project.get().id, owners);
    outbox.put(request.id, request.conversation, card, isLive(state));
    return request;
  }

  private putHeader(request: Request): void {
    const name = plain(request.report.title, 100) || "New conversation";
    this.parts.outbox.putThread(request.conversation, name, renderHeader(request));
  }

  private save(request: Request): void {
    this.parts.store.save(request, dueAt(request, this.parts.now()));
  }

  private liveOn(machine: string): Request[] {
    return this.parts.store.live().filter((request) => request.machine.id === machine);
  }

  private blank(machine: Machine, report: Report): Omit<Request, "bridges" | "report"> {
    const createdAt = this.parts.now();
    return {
      id: this.parts.newId(),
      conversation: this.parts.store.conversation(machine.id, report.ref, this.parts.newId()),
      machine,
      revision: 0,
      state: { name: "open" },
      createdAt,
      expiresAt: createdAt + LIMITS.requestMs,
    };
  }
}
