import {
  declined,
  type Adapter,
  type AdapterContext,
  type Agent,
  type Delivery,
  type PendingRequest,
  type RequestEnding,
  type RequestId,
  type RequestStatus,
} from "../../bridge/index.ts";
import { realFolder } from "../../bridge/local.ts";
import { answersOf, dialogContentOf, parseDialog, unprovenContent } from "./dialog-text.ts";
import type { PageEnding, PageView } from "./from-page.ts";
import { Matcher, MATCHING, type Matching, type TrackedDialog } from "./matcher.ts";
import { ObservedAgent } from "./observed-agent.ts";
import { DialogOrigins, type DialogOrigin } from "./origins.ts";
import { PageServer, type ServerOptions } from "./server.ts";
import { PageAnswer, type DialogStyle } from "./wire.ts";

/** The agent that stands for the page, and reports the dialogs that no other agent does. */
const PAGE_AGENT = { id: "editor", name: "Editor", requestsOnly: true };
/** The agent whose panel is in the page, so that its requests may show there as dialogs too. */
const PANEL_AGENT_ID = "antigravity";

interface ObserverOptions extends Pick<ServerOptions, "log" | "onConnection"> {
  /** The window's folders. Its dialogs go to the project of the first, if all are enabled. */
  folders(): string[];
  matching?: Partial<Matching>;
}

/** Turns the dialogs on one window's page into requests. It does nothing until it listens. */
export class Observer {
  readonly matching: Matching;
  readonly matcher: Matcher;
  readonly origins: DialogOrigins;
  readonly agents = new Set<ObservedAgent>();
  server: PageServer | undefined;
  /** The page's agent is started once in each of the window's workspaces. */
  private readonly contexts = new Set<AdapterContext>();
  private readonly reportedThrough = new WeakMap<TrackedDialog, AdapterContext>();
  private endings: PageEnding[] = [];

  constructor(private readonly options: ObserverOptions) {
    this.matching = { ...MATCHING, ...options.matching };
    this.matcher = new Matcher({
      ...this.matching,
      agentMayReport: (source) => this.agentMayReport(source),
      onNeedsCard: (dialog) => this.reportDialog(dialog),
      onNeedsNoCard: (dialog) => this.withdraw(dialog),
    });
    this.origins = new DialogOrigins(this, () => this.folders(), options.log);
  }

  /** These agents, with the panel's agent observed, and one more that stands for the page. */
  attach(agents: Agent[]): Agent[] {
    const observed = (agent: Agent): Agent => ({
      ...agent,
      start: (context) => new ObservedAgent(agent, context, this).adapter,
    });
    return [
      ...agents.map((agent) => (agent.id === PANEL_AGENT_ID ? observed(agent) : agent)),
      { ...PAGE_AGENT, start: (context) => this.startAdapter(context) },
    ];
  }

  async listen(
    listening: Pick<ServerOptions, "origins" | "patterns" | "expected">,
  ): Promise<PageServer> {
    this.close();
    const server = (this.server = new PageServer({
      ...this.options,
      ...listening,
      onConnection: () => this.onConnection(),
      onView: (view) => this.onView(view),
    }));
    await server.listen();
    return server;
  }

  /** Withdraws the page's cards. */
  close(): void {
    const { server } = this;
    this.server = undefined;
    server?.close();
    if (server) this.onConnection();
  }

  /** Reads the page afresh, and updates the matcher and the origins. False if it does not answer. */
  async scan(): Promise<boolean> {
    const view = await this.server?.scan();
    await this.origins.trace();
    return view !== undefined;
  }

  async click(dialog: TrackedDialog, answer: PageAnswer): Promise<Delivery> {
    if (!this.server) return { kind: "refused", detail: "the observer is off" };
    if (!answersOf(dialog.shown).includes(answer)) {
      return { kind: "refused", cause: "declined", detail: "that button could save a rule" };
    }
    const clickedBefore = dialog.clicked;
    dialog.clicked = true;
    const reply = await this.server.click(dialog.shown, answer);
    if (reply?.result !== "refused") {
      return { kind: reply?.result === "gone" ? "accepted" : "unknown" };
    }
    dialog.clicked = clickedBefore;
    return { kind: "refused", cause: "declined", detail: reply.detail };
  }

  private get connected(): boolean {
    return this.server?.connected ?? false;
  }

  private onConnection(): void {
    if (!this.connected) this.onView({ prompts: [], endings: [] });
    for (const context of this.contexts) context.onHealth();
    this.options.onConnection();
  }

  private onView({ prompts: dialogs, endings }: PageView): void {
    const patterns = this.server?.options.patterns;
    this.endings = endings;
    this.matcher.setDialogs(
      dialogs.flatMap((dialog) => (patterns && parseDialog(dialog, patterns)) ?? []),
      endings.filter(({ click }) => click).map(({ id }) => id),
    );
    void this.origins.trace();
  }

  private agentMayReport(source: DialogStyle["source"]): boolean {
    const agents = [...this.agents];
    // The review bar appears with a turn's first edit, but the agent's review only at its end.
    if (source === "review" && agents.some(({ working }) => working)) return true;
    const starting = Date.now() - (this.server?.startedAt ?? 0) < this.matching.windowMs;
    return source !== "editor" && starting && agents.some((it) => !it.adapter.health().ready);
  }

  private folders(): string[] {
    return this.options.folders().map(realFolder);
  }

  private firstFolderContext(): AdapterContext | undefined {
    const [first] = this.folders();
    return [...this.contexts].find(({ folder }) => folder === first);
  }

  private startAdapter(context: AdapterContext): Adapter {
    this.contexts.add(context);
    queueMicrotask(() => {
      if (!this.connected || !this.contexts.has(context)) return;
      context.onHealth();
      this.matcher.update();
    });
    return {
      health: () => ({ ready: this.connected, absent: !this.connected }),
      readRequest: ({ wait }) => this.readDialog(wait, context),
      resume: () => undefined,
      prepare: async () => declined("The editor's page takes no prompts."),
      verify: async () => false,
      stop: () => this.contexts.delete(context),
    };
  }

  private async readDialog(id: string, context: AdapterContext): Promise<RequestStatus> {
    if (!(await this.scan()) && this.connected) {
      return { kind: "unreadable", detail: "the editor's page does not answer" };
    }
    const dialog = this.matcher.dialogs.get(id);
    if (!dialog)
      return { kind: "ended", ending: endingOf(this.endings.find((it) => it.id === id)) };
    if (dialog.match) return { kind: "ended", ending: { kind: "gone", cause: "merged" } };
    const { source, revision } = dialog.shown;
    const origin = this.origins.of(dialog);
    const superseded = source === "review" && this.agentMayReport("review");
    if (context !== this.firstFolderContext() || superseded || (origin && !mayBeOurs(origin))) {
      return { kind: "ended", ending: { kind: "gone" } };
    }
    if (!origin)
      return { kind: "unreadable", detail: "the agent's conversations cannot be listed" };
    return {
      kind: "waiting",
      request: this.requestFor(dialog, origin, context),
      answer: async ({ choice }) => {
        const answer = PageAnswer.safeParse(choice).data;
        const unchanged = revision === dialog.shown.revision && !dialog.match;
        if (answer && unchanged && origin.proven) return this.click(dialog, answer);
        return { kind: "refused", cause: "changed", detail: "" };
      },
    };
  }

  private reportDialog(dialog: TrackedDialog): void {
    const [context, origin] = [this.firstFolderContext(), this.origins.of(dialog)];
    if (origin && !mayBeOurs(origin)) this.withdraw(dialog);
    else if (origin) context?.onWaiting(this.requestFor(dialog, origin, context));
  }

  private withdraw(dialog: TrackedDialog): void {
    this.reportedThrough.get(dialog)?.onMissing(idOf(dialog));
  }

  /** Also records that the dialog has been reported, so that its card can be withdrawn or replaced. */
  private requestFor(
    dialog: TrackedDialog,
    origin: DialogOrigin,
    context: AdapterContext,
  ): PendingRequest {
    this.reportedThrough.set(dialog, context);
    dialog.reportedAs = { agent: PAGE_AGENT.id, ...idOf(dialog) };
    const off = origin.conversations.flatMap((id) => context.offFolderOf?.(id) ?? []);
    const mayShow = origin.proven || dialog.shown.source === "review";
    const { folder } = context;
    return {
      ...idOf(dialog),
      title: "",
      folders: [...new Set([...this.folders(), ...origin.folders, ...off])],
      ask: mayShow ? dialogContentOf(dialog.shown, folder) : unprovenContent(folder),
      handling: { unverified: true, provisional: true },
    };
  }
}

/** An unproven dialog is reported only while a conversation of this window could be blocked on it. */
function mayBeOurs({ elsewhere, proven, conversations }: DialogOrigin): boolean {
  return !elsewhere && (proven || conversations.length > 0);
}

/** A dialog's id starts with its page's id. Both come from the page, so they outlast our restart. */
function idOf({ shown: { id } }: TrackedDialog): RequestId {
  return { conversation: `window-${id.split("-")[0]}`, wait: id };
}

function endingOf(ending: PageEnding | undefined): RequestEnding {
  const click = ending?.click;
  if (!click) return { kind: "gone" };
  if (click.ours) return { kind: "inferred", allowed: click.answer !== "deny" };
  return { kind: "recorded", answer: click.answer };
}
