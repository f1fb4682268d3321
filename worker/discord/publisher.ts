// The core's way into Discord: each view that it publishes is rendered, and put in the outbox.
import { runningTurn } from "../core/conversations/store.ts";
import type { ProjectStore } from "../core/project/store.ts";
import { isLive, type StoredRequest } from "../core/requests/state.ts";
import type { Publisher, View, ViewOf } from "../core/views.ts";
import { keyOf } from "../ids.ts";
import type { Settings } from "../settings.ts";
import type { Message } from "./api/message.ts";
import { linkToMessage } from "./links.ts";
import type { ChannelTasks } from "./outbox/channel-tasks.ts";
import type { Outbox } from "./outbox/outbox.ts";
import type { OutboxSender } from "./outbox/sender.ts";
import { renderDeskPrompt, renderReply } from "./render/chat.ts";
import { renderEnding } from "./render/ending.ts";
import { plain } from "./render/markdown.ts";
import { renderProgress, under } from "./render/turn.ts";
import { renderView } from "./render/view.ts";

/** Most agents confirm a decision within this time, and an edit to "Sent" would only delay that. */
const CONFIRMS_MS = 300;
/** A bridge paces its own progress. This only stops two bridges, or a faulty one, from going faster. */
const PROGRESS_GAP_MS = 1900;

export function discordPublisher(
  project: ProjectStore,
  outbox: Outbox,
  sender: OutboxSender,
  channelTasks: ChannelTasks,
  settings: Settings,
): Publisher {
  const lastProgress = new Map<string, { text: string; at: number }>();

  /** The message that a turn's state goes under. */
  function promptOf(key: string, view: ViewOf<"turn" | "turn_duration">): Message | undefined {
    if (view.kind === "turn" && view.prompt !== undefined) return renderDeskPrompt(view.prompt);
    return view.turn.under === undefined ? undefined : outbox.store.message(key)?.message;
  }

  function publishEnding(key: string, view: ViewOf<"turn_end">): void {
    const { conversation, turn, notify } = view;
    const ping = notify ? settings.OWNER_IDS : [];
    const { message, holdsReply } = renderEnding(view, project.get().id, ping);
    if (turn.reply && !holdsReply)
      publish(keyOf(key, "reply"), { kind: "reply", text: turn.reply.text }, conversation.id);
    outbox.put(key, conversation.id, message);
  }

  function publish(key: string, view: View, thread?: string): void {
    if (view.kind === "reply") {
      for (const [index, part] of renderReply(view.text).entries()) {
        outbox.put(index === 0 ? key : keyOf(key, String(index)), thread ?? key, part);
      }
      return;
    }
    if (view.kind === "turn_end") return publishEnding(key, view);
    const message = renderView(view, project.get().id, settings.OWNER_IDS);
    if (view.kind === "turn" || view.kind === "turn_duration") {
      // Work with a time goes after the queue, so a turn's last word does not wait for this edit.
      const options = view.kind === "turn" ? { directEdits: true } : { editAt: Date.now() };
      return outbox.put(key, view.conversation.id, under(promptOf(key, view), message), options);
    }
    if (view.kind === "receipt") message.turn = outbox.store.message(key)?.message.turn;
    if (view.kind === "header") {
      const name = plain(view.conversation.title, 100) || "New conversation";
      const turn = runningTurn(view.conversation);
      return outbox.putThread(key, name, message, view.blocked || (!!turn && !turn.offline));
    }
    if (view.kind === "automatic_answers" && outbox.revise(key, message)) return;
    const state = view.kind === "card" ? view.request.state : undefined;
    const keep = state !== undefined && isLive(state);
    if (thread === undefined) return outbox.putNotice(key, message, keep);
    const passing = state?.name === "decided" && (state.delivery === "sent" || state.checking);
    const editAt = passing ? Date.now() + CONFIRMS_MS : 0;
    const lively = keep || (view.kind === "card" && awaitsResult(view.request));
    outbox.put(key, thread, message, { keep, lively, editAt, urgent: view.kind === "card_ping" });
  }

  return {
    publish,
    // A failed edit is not retried, since the bridge sends its progress again.
    async showProgress(key, view, progress) {
      const { conversation, turn } = view;
      const [before, at] = [lastProgress.get(conversation.id), Date.now()];
      if (before && at - before.at < PROGRESS_GAP_MS) return;
      const prompt = promptOf(key, view);
      const message = renderProgress(conversation, turn, project.get().id, progress, prompt?.text);
      if (message.text === before?.text) return;
      // No other edit starts while this one is in flight.
      lastProgress.set(conversation.id, { text: "", at: Infinity });
      const shown = await sender.editNow(conversation.id, key, under(prompt, message));
      lastProgress.set(conversation.id, shown ? { text: message.text, at } : { text: "", at: 0 });
    },
    has: (key) => outbox.has(key),
    mayBeShown: (key) => outbox.mayBeShown(key),
    shownAs(key) {
      const { state, refused } = outbox.store.get(key) ?? {};
      if (state?.name !== "posted" || state.since === undefined || refused) return undefined;
      return { message: state.id, since: state.since };
    },
    retract: (key) => outbox.retract(key),
    resend: (key) => outbox.verify(key, "writing"),
    linkTo: (key) => linkToMessage(project, outbox, key),
    conversationAt: (thread) => outbox.threadAt(thread),
    removeThread: (conversation) => outbox.removeThread(conversation),
    removeExpired: () => outbox.removeExpired(),
    isChangingChannel: () => channelTasks.nextDue() !== Infinity,
    setViewer(grant) {
      const channel = project.get().channel_id;
      if (channel !== null) channelTasks.setViewer(channel, grant);
    },
    deleteChannel(at) {
      const channel = project.get().channel_id;
      outbox.cleared();
      channelTasks.dropViewers();
      if (channel !== null) channelTasks.deleteChannel(channel, at);
    },
  };
}

/** Its shell command is running, and its card will show how that ends. */
function awaitsResult({ state, report, ran }: StoredRequest): boolean {
  const allowed = state.name === "applied" && state.decision.meaning !== "deny";
  return allowed && report.ask.action === "command" && !ran;
}
