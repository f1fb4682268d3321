import { messageOf } from "../../../protocol/parse.ts";
import type { Sighting } from "../adapter.ts";
import type { Conversation } from "./conversation.ts";
import { endingOf } from "./ending.ts";
import { promptOf } from "./prompt.ts";
import type { LanguageServer } from "./server.ts";
import { isBadStep, isNotFound, readPage, type Page } from "./steps.ts";
import { lookAtTurn } from "./turns/aftermath.ts";
import type { TurnWait } from "./turns/turn-id.ts";
import { formatWaitId, stepWaitOf, type StepWait } from "./wait-id.ts";
import { isWaiting, type Step } from "./wire.ts";

export const GONE: Sighting = { kind: "ended", ending: { kind: "gone" } };
const CANCELLED: Sighting = { kind: "ended", ending: { kind: "gone", cause: "cancelled" } };

/** What one server shows of a wait right now. */
export async function lookAt(
  server: LanguageServer,
  id: string,
  wait: StepWait,
): Promise<Sighting> {
  let page: Page;
  try {
    page = await readPage(server.rpc, id, wait.index);
  } catch (error) {
    const detail = messageOf(error);
    if (isNotFound(error)) return absent(server);
    if (!isBadStep(error)) return { kind: "unreadable", detail };
    page = [undefined];
  }
  const [step] = page;

  // The list may lag behind the step, so "unknown" and "idle" are believed only when fresh.
  const known = server.conversations.get(id);
  if (!known || (!known.running && (!step || isWaiting(step)))) {
    await server.refresh();
    if (!server.ready) return { kind: "unreadable", detail: "its conversations cannot be listed" };
  }
  const conversation = server.conversations.get(id);
  if (!conversation) return absent(server);
  if (conversation.summary.trajectoryId !== wait.trajectory) return CANCELLED;
  if (page.length === 0)
    return conversation.summary.stepCount > wait.index ? absent(server) : CANCELLED;
  if (!step) return withoutStep(conversation, wait);
  if (!isSameWait(wait, step)) return { kind: "ended", ending: endingOf(wait, step) };
  if (!conversation.running) return CANCELLED;

  const prompt = promptOf(step, wait, server.folder);
  return {
    kind: "waiting",
    wait: conversation.waits.waitOf(wait, prompt),
    answer: (reply) => {
      const { trajectory: trajectoryId, index: stepIndex, variant } = wait;
      const interaction = { trajectoryId, stepIndex, [variant]: prompt.reply(reply) };
      return server
        .deliver("HandleCascadeUserInteraction", { cascadeId: id, interaction })
        .finally(() => conversation.answered());
    },
  };
}

/** What one server shows of a plan or a review right now. */
export async function lookAfter(
  server: LanguageServer,
  id: string,
  wait: TurnWait,
): Promise<Sighting> {
  try {
    if (!server.conversations.has(id)) await server.refreshOrThrow();
    const conversation = server.conversations.get(id);
    return conversation ? await lookAtTurn(server, conversation, wait) : absent(server);
  } catch (error) {
    return isNotFound(error) ? absent(server) : { kind: "unreadable", detail: messageOf(error) };
  }
}

function isSameWait(wait: StepWait, step: Step): boolean {
  const now = stepWaitOf(wait.trajectory, wait.index, step);
  return isWaiting(step) && formatWaitId(now) === formatWaitId(wait);
}

function absent(server: LanguageServer): Sighting {
  return server.starting ? { kind: "unreadable", detail: "it is still starting" } : GONE;
}

/** A command's own output can make its step unreadable, and the stream's copy is then all we have. */
function withoutStep(conversation: Conversation, wait: StepWait): Sighting {
  const hint = conversation.waits.hintAt(wait.index);
  if (hint && !isWaiting(hint)) return { kind: "ended", ending: endingOf(wait, hint) };
  if (!conversation.running) return GONE;
  const seen = conversation.waits.seen.get(wait.index);
  if (seen?.wait === formatWaitId(wait) && seen.ask.kind === "desk") {
    const detail = "it can be answered only at the desk";
    return { kind: "waiting", wait: seen, answer: async () => ({ kind: "refused", detail }) };
  }
  return {
    kind: "unreadable",
    detail: "the step is too large or damaged to be read",
    damaged: true,
  };
}
