import { messageOf } from "../../../protocol/parse.ts";
import type { Delivery, Sighting } from "../adapter.ts";
import type { Conversation } from "./conversation.ts";
import { endingOf } from "./ending.ts";
import { promptOf } from "./prompt.ts";
import { RpcError } from "./rpc.ts";
import type { LanguageServer } from "./server.ts";
import { isBadStep, readPage, type Page } from "./steps.ts";
import { formatWaitId, stepWaitOf, type StepWait } from "./wait-id.ts";
import { isWaiting, type Step } from "./wire.ts";

export const GONE: Sighting = { kind: "ended", ending: { kind: "gone" } };
const CANCELLED: Sighting = { kind: "ended", ending: { kind: "gone", cause: "cancelled" } };

const NOT_FOUND = /trajectory not found/;
const NOT_TAKEN = /input not registered|run state not found|trajectory not found/;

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
    if (NOT_FOUND.test(detail)) return absent(server);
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
    wait: conversation.waitOf(wait, prompt),
    answer: (choice, reason) => answer(server, id, wait, prompt.reply(choice, reason)),
  };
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
  const hint = conversation.hintAt(wait.index);
  if (hint && !isWaiting(hint)) return { kind: "ended", ending: endingOf(wait, hint) };
  if (!conversation.running) return GONE;
  const seen = conversation.seen.get(wait.index);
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

async function answer(
  server: LanguageServer,
  cascadeId: string,
  { trajectory, index, variant }: StepWait,
  reply: object,
): Promise<Delivery> {
  try {
    const interaction = { trajectoryId: trajectory, stepIndex: index, [variant]: reply };
    await server.rpc.write("HandleCascadeUserInteraction", { cascadeId, interaction });
    return { kind: "accepted" };
  } catch (error) {
    if (!(error instanceof RpcError)) return { kind: "unknown" };
    const { status, message } = error;
    const turnedAway = typeof status === "number" && status >= 400 && status < 500;
    const refused = status === "unsent" || turnedAway || NOT_TAKEN.test(message);
    if (refused) server.refusedAt = Date.now();
    return refused ? { kind: "refused", detail: message } : { kind: "unknown" };
  }
}
