import type {
  Adapter,
  AdapterContext,
  Agent,
  Delivery,
  Listed,
  Reply,
  Sighting,
  Wait,
  WaitId,
} from "../../bridge/agents/adapter.ts";
import { Timer } from "../../bridge/timer.ts";
import { keyOf } from "../../bridge/waits/holds.ts";
import type { Ask } from "../../protocol/request.ts";
import type { Known, Matcher, Matching, Seen } from "./matcher.ts";
import type { Origins } from "./origins.ts";
import { askOf } from "./reading.ts";
import { Answer } from "./wire.ts";

type Waiting = Extract<Sighting, { kind: "waiting" }>;

interface Followed extends Known {
  /** The page's card for it may have been answered already. */
  doubted: boolean;
  /** Set until it has been read a second time. */
  held?: Timer;
  /** What the page asked when we clicked, which stands until the agent shows the effect. */
  clicked?: Ask;
}

export interface Page extends Matching {
  matcher: Matcher;
  origins: Origins;
  /** Reads the page afresh, tells the matcher, and traces what is new. False if it gives no answer. */
  scan(): Promise<boolean>;
  click(seen: Seen, answer: Answer): Promise<Delivery>;
}

/** An agent whose prompts the page draws too. It stays the first to be read and answered. */
export class Watched {
  /** The agent's own, with `look` and `stop` passing through here. */
  readonly adapter: Adapter;
  /** The conversations that are in mid-turn. */
  private readonly turns = new Set<string>();
  private turnEndedAt = 0;
  private readonly read: Adapter["look"];
  private readonly waits = new Map<string, Followed>();

  constructor(
    agent: Agent,
    private readonly context: AdapterContext,
    private readonly page: Page,
    onStop: () => void,
  ) {
    const adapter = agent.start({
      ...context,
      onWaiting: (wait) => this.tell(this.note(wait)),
      onEvent: (source, event) => {
        if (event.type === "turn_start") {
          this.turns.add(source.conversation);
          page.matcher.settle();
        }
        if (event.type === "turn_end") {
          this.turns.delete(source.conversation);
          this.turnEndedAt = Date.now();
        }
        context.onEvent(source, event);
      },
    });
    const stop = adapter.stop.bind(adapter);
    this.read = adapter.look.bind(adapter);
    this.adapter = Object.assign(adapter, {
      look: (id: WaitId) => this.look(id),
      stop: () => {
        stop();
        for (const { wait } of this.waits.values()) this.forget(wait);
        onStop();
      },
    });
  }

  /** A turn runs, or has ended too lately for its review to have been reported. */
  get working(): boolean {
    return this.turns.size > 0 || Date.now() - this.turnEndedAt < this.page.graceMs;
  }

  async census(): Promise<Listed[]> {
    if (!this.adapter.census) throw new Error("the agent does not list its conversations");
    return this.adapter.census();
  }

  /** As the matcher has it, unless another workspace may be asking the same. */
  private twinOf(known: Followed): Seen | undefined {
    const twin = this.page.matcher.twinOf(known);
    return twin && this.page.origins.of(twin)?.elsewhere === false ? twin : undefined;
  }

  private note(wait: Wait): Followed {
    const { matcher, graceMs } = this.page;
    const before = this.waits.get(keyOf(wait));
    if (before && JSON.stringify(before.wait.ask) === JSON.stringify(wait.ask)) {
      return Object.assign(before, { wait });
    }
    const known: Followed = before ?? {
      wait,
      since: 0,
      doubted: matcher.mayBeAnswered(wait),
      onPartner: () => this.context.onMissing(wait),
    };
    this.waits.set(
      keyOf(wait),
      Object.assign(known, { wait, since: Date.now(), clicked: undefined }),
    );
    if (!before && known.doubted) {
      known.held = new Timer();
      known.held.set(graceMs, () => void this.release(known));
    }
    matcher.add(known);
    return known;
  }

  private async release(known: Followed): Promise<void> {
    await this.look(known.wait);
    known.held = undefined;
    this.tell(known);
  }

  private forget(id: WaitId): void {
    const known = this.waits.get(keyOf(id));
    if (!known) return;
    this.waits.delete(keyOf(id));
    known.held?.stop();
    this.page.matcher.end(known);
  }

  private tell(known: Followed): void {
    if (!known.held && known.endedAt === undefined) this.context.onWaiting(this.shown(known));
  }

  private shown(known: Followed): Wait {
    const { wait, partner, doubted } = known;
    const ask = this.fromPage(known);
    const observed = ask !== undefined || doubted || wait.observed;
    return { ...wait, ask: ask ?? wait.ask, observed, replaces: partner?.raised };
  }

  /** The agent has no call that answers it, but the page has buttons. */
  private fromPage(known: Followed): Ask | undefined {
    const { kind, folder } = known.wait.ask;
    const twin = kind === "desk" ? this.twinOf(known) : undefined;
    return twin ? askOf(twin.reading, folder) : known.clicked;
  }

  private async look(id: WaitId): Promise<Sighting> {
    const sighting = await this.read(id);
    if (sighting.kind === "ended") this.forget(id);
    if (sighting.kind !== "waiting") return sighting;
    const known = this.note(sighting.wait);
    const wait = this.shown(known);
    const byPage = wait.ask.kind !== sighting.wait.ask.kind;
    const answer = async (reply: Reply): Promise<Delivery> => {
      if (!byPage) return this.answer(sighting, known, reply);
      const detail = "the page no longer shows it";
      return this.click(known, wait, reply, { kind: "refused", detail });
    };
    return { ...sighting, wait, answer };
  }

  /** One route: the page is clicked only when the call is known not to have been taken. */
  private async answer(sighting: Waiting, known: Followed, reply: Reply): Promise<Delivery> {
    const review = sighting.wait.ask.kind === "review";
    const shown = this.shown(known);
    if (review) this.page.matcher.reviewing();
    const delivery = await sighting.answer(reply);
    if (review) this.page.matcher.reviewing();
    return delivery.kind === "refused" ? this.click(known, shown, reply, delivery) : delivery;
  }

  /** `otherwise` is the result if nothing is clicked. */
  private async click(
    known: Followed,
    { ask }: Wait,
    { choice, reason }: Reply,
    otherwise: Delivery,
  ): Promise<Delivery> {
    const answer = Answer.safeParse(ask.choices.find(({ id }) => id === choice)?.meaning).data;
    // A click carries no reason, and the card would say that one was given.
    if (!answer || reason !== undefined || !this.page.matcher.twinOf(known)) return otherwise;

    // Time has passed, so both the agent and the page must still show what was agreed to.
    if (!(await this.page.scan())) return otherwise;
    const now = await this.look(known.wait);
    const twin = this.twinOf(known);
    const same = now.kind === "waiting" && JSON.stringify(now.wait.ask) === JSON.stringify(ask);
    if (!same || !twin) return otherwise;
    known.clicked = this.fromPage(known);
    const delivery = await this.page.click(twin, answer);
    if (delivery.kind !== "refused") return delivery;
    known.clicked = undefined;
    return otherwise;
  }
}
