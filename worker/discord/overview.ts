import { clip, head } from "../../protocol/text.ts";
import { VERSION } from "../../protocol/version.ts";
import type { BridgeSummary } from "../core/machines/bridges.ts";
import type { AutoState } from "../core/policy/store.ts";
import type { ProjectCore } from "../core/project-core.ts";
import type { OutdatedBridge } from "../core/project/store.ts";
import { SLOWED } from "../core/quota/throttle.ts";
import { needsAnswer, subjectOf } from "../core/requests/state.ts";
import type { Settings } from "../settings.ts";
import { linkToMessage } from "./links.ts";
import type { ChannelTasks } from "./outbox/channel-tasks.ts";
import type { Outbox } from "./outbox/outbox.ts";
import { code } from "./render/markdown.ts";
import type { RoleLookupQueue } from "./role-lookups.ts";

/** A project at a glance, for `/status`, `/pending`, `/machines` and doctor. */
export interface Overview {
  name: string;
  channelId: string | null;
  auto: AutoState;
  /** How many running turns have Auto for this turn. */
  autoTurns: number;
  bridges: BridgeSummary[];
  /** An undo, commit, merge or push counts as one while it waits for a yes or a result. */
  requests: {
    subject: string;
    /** The conversation's title, which may be empty. */
    title: string;
    open: boolean;
    createdAt: number;
    hidden: boolean;
    card?: string;
  }[];
  problems: string[];
}

/** Where an interaction came from, and what Discord says that the bot may do there. */
export type InteractionOrigin = { channel?: string; botPermissions?: string };

/** Whoever asks may just have mended something, so this also checks open cards and retries failures. */
export function overviewOf(
  core: ProjectCore,
  outbox: Outbox,
  otherQueues: (ChannelTasks | RoleLookupQueue)[],
  settings: Settings,
  { channel, botPermissions }: InteractionOrigin = {},
): Overview {
  return core.transact(() => {
    const { name, channel_id: channelId } = core.store.get();
    const live = core.requestStore.live();
    for (const { id } of live) outbox.verify(id, "reading");
    const queues = [outbox, ...otherQueues];
    for (const queue of queues) queue.retryProblems();

    const bridges = core.bridges.summaries();
    const titleOf = (id: string): string => clip(core.conversationStore.get(id)?.title ?? "", 50);
    const asked = live
      .filter(({ report, recorded }) => needsAnswer(report) && !recorded)
      .map(({ id, conversation, report, state, createdAt, hidden }) => ({
        subject: clip(head(subjectOf(report.ask), 200).replace(/\s+/g, " "), 60),
        title: titleOf(conversation),
        open: state.name === "open",
        createdAt,
        hidden,
        card: linkToMessage(core.store, outbox, id),
      }));
    const actions = core.actionStore
      .live()
      .filter(({ state }) => !(state.name === "sent" && state.overdue))
      .map((action) => ({
        subject: `/${action.kind}`,
        title: titleOf(action.conversation),
        open: action.state.name === "open",
        createdAt: action.askedAt,
        hidden: false,
        card: linkToMessage(core.store, outbox, action.id),
      }));
    const requests = [...asked, ...actions];
    const bot = botPermissions
      ? { permissions: BigInt(botPermissions), inChannel: channel === channelId }
      : undefined;
    const slowdown = core.throttle.level();
    const problems = [
      ...core.store.outdated().map(outdatedLine),
      ...queues.flatMap((queue) => queue.problems({ token: settings.DISCORD_BOT_TOKEN, bot })),
      ...(slowdown ? [SLOWED[slowdown]] : []),
    ];
    const [auto, autoTurns] = [core.policy.auto(), core.autoTurns.count()];
    return { name, channelId, auto, autoTurns, bridges, requests, problems };
  });
}

function outdatedLine({ name, version }: OutdatedBridge): string {
  return `${code(name)} runs ${code(version)}, which this relay no longer serves. Upgrade it to ${VERSION}, extension included, then reload its windows and restart \`connect\`.`;
}
