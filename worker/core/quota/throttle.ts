// Enforces the slowdown that `budget.ts` works out, by refusing frames with a `slow` frame. Nothing
// is lost: the bridge keeps what was refused, and sends it again after the pause. The least
// important work is refused first: replies and progress, then the starts and ends of turns, and
// last new cards. Outcomes and other frames that finish work are always taken, and the socket stays
// open, so decisions and stops still reach the machine.
import { CLOSE, type SlowdownLevel, type UpFrame } from "../../../protocol/frames.ts";
import { DAY_MS, LIMITS, SECOND_MS } from "../../../protocol/limits.ts";
import { Feature, type Shared } from "../feature.ts";
import type { Socket } from "../machines/bridges.ts";
import type { Requests } from "../requests/requests.ts";
import { isLive } from "../requests/state.ts";
import type { Budget, Throttling } from "./budget.ts";

/** Plain text, sent to the bridge for its log. The channel and `/status` show it too. */
export const SLOWED: Record<Throttling["level"], string> = {
  minute: "This project is slowed: it sent too much in one minute. Its replies follow in a moment.",
  replies:
    "This project is slowed: it has used its share of today's quota. Cards, answers, stops and each turn's last reply still get through. Other replies follow by midnight, UTC.",
  turns:
    "This project is slowed further: only cards and their answers get through. Until midnight, UTC, threads may not show what is running, so a new turn must be stopped at the desk.",
  cards:
    "This project is slowed as far as it goes: open cards can still be answered. New requests and turns wait at the desk until midnight, UTC, at the latest.",
};

/** Frames already in flight behind a refused one are refused too, so that events keep their order. */
const IN_FLIGHT_MS = 2 * SECOND_MS;
/** More than a bridge that obeys a pause would send: a frame for each open request, and some. */
const MOST_UNWANTED = LIMITS.openRequests + 100;

type Work = "reply" | "turn" | "card";
/** The levels at which each kind of work is refused. */
const HELD: Record<Work, SlowdownLevel[]> = {
  reply: ["replies", "turns", "cards"],
  turn: ["turns", "cards"],
  card: ["cards"],
};

const DEEPEST_FIRST = ["cards", "turns", "replies", "minute"] as const;

export class Throttle extends Feature {
  /**
   * How many frames each bridge has sent that it should have kept back. Kept in memory only: by the
   * time the object hibernates, no frame is in flight.
   */
  private readonly unwanted = new WeakMap<Socket, number>();

  constructor(
    shared: Shared,
    private readonly budget: Budget,
    private readonly requests: Requests,
  ) {
    super(shared);
  }

  /** How far the project is slowed. A bridge sits out its pause, even if the budget has recovered. */
  level(): Throttling["level"] | undefined {
    const levels = [this.budget.slowdown()?.level, ...this.bridges.online().map(pausedAt)];
    return DEEPEST_FIRST.find((level) => levels.includes(level));
  }

  /** False if the frame must not be taken. `frame` is unset for one that could not be understood. */
  admit(socket: Socket, frame: UpFrame | undefined): boolean {
    this.budget.countFrame();
    const current = this.budget.slowdown();
    const level = current?.level ?? pausedAt(socket);
    if (level === undefined) {
      this.unwanted.delete(socket);
      return true;
    }

    const holds = level === "minute" ? "replies" : level;
    const work = frame && this.workOf(socket, frame);
    const held = work !== undefined && HELD[work].includes(holds);
    const isUnwanted = held || level === "minute" || level === "cards";
    const unwanted = (this.unwanted.get(socket) ?? 0) + Number(isUnwanted);
    this.unwanted.set(socket, unwanted);
    if (unwanted > MOST_UNWANTED) {
      // Even a frame that is refused costs a request.
      socket.close(CLOSE.flooding, "This bridge kept sending while its project was slowed.");
      return false;
    }
    if (!held) {
      if (work && level !== "minute") this.budget.drawOnReserve(work === "card" ? "card" : "event");
      return true;
    }

    if (current) {
      const until = Date.now() + current.ms + IN_FLIGHT_MS;
      socket.update({ ...socket.peer, slowed: { level, until } });
    }
    const ms = (socket.peer.slowed?.until ?? 0) - Date.now();
    const wait = frame?.type === "waiting" ? frame.ref : undefined;
    socket.send({ type: "slow", holds, ms, message: SLOWED[level], wait });
    if (current) this.announce(socket, current);
    return false;
  }

  /** Undefined for a frame that is always taken. */
  private workOf(socket: Socket, frame: UpFrame): Work | undefined {
    switch (frame.type) {
      case "progress":
        return "reply";
      case "waiting": {
        const known = this.requests.find(socket.peer.machine, frame.ref);
        return known && isLive(known.state) ? undefined : "card";
      }
      case "turn_start":
      case "turn_end":
      case "said":
      case "artifact":
      case "file":
      case "ran":
        return frame.ahead ? "turn" : "reply";
      default:
        return undefined;
    }
  }

  /** Tells the owners once a day for each level. */
  private announce({ peer }: Socket, { level }: Throttling): void {
    const key = this.project.noticeKey(DAY_MS, "slowed", level);
    const notice = { kind: "slowed", machine: peer.machine.name, level } as const;
    if (!this.publisher.has(key)) this.transact(() => this.publisher.publish(key, notice));
  }
}

function pausedAt({ peer: { slowed } }: Socket): Throttling["level"] | undefined {
  return slowed && Date.now() < slowed.until ? slowed.level : undefined;
}
