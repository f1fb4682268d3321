import type { CommandResult } from "../../../../protocol/conversation.ts";
import {
  BUSY,
  declined,
  type Delivery,
  type Editor,
  type PreparedCommand,
  type PromptCommand,
} from "../../adapter.ts";
import { additionsOf } from "../../prompt-additions.ts";
import { pendingInWindow } from "../review/recent-edits.ts";
import { ADDED, factOf } from "../steps/facts.ts";
import { readFrom, readPage } from "../steps/read.ts";
import { turnAt } from "../turns/turn-id.ts";
import type { LanguageServer } from "../watch/language-server.ts";
import { configFor, modelOf, sendMessage } from "./message.ts";
import { listModels } from "./models.ts";

export const NO_CONVERSATION = "Antigravity no longer has this conversation.";
export const OPEN_CONVERSATION = "antigravity.openConversation";
const SEND_PROMPT = "antigravity.sendPromptToAgentPanel";

export async function preparePrompt(
  server: LanguageServer,
  command: PromptCommand,
): Promise<PreparedCommand> {
  const conversation = server.conversations.get(command.conversation);
  // A new conversation may be unlisted until its first step. Any other unlisted one is not ours.
  if (!conversation && (await readPage(server.rpc, command.conversation, 0)).length > 0) {
    return declined(NO_CONVERSATION);
  }
  if (conversation?.busy) return BUSY;
  // A message can accept the pending edits of every conversation in the window, so its sender must
  // confirm. But on a server that records no reviews every edit looks pending, so nobody is asked.
  const pending = await pendingInWindow(server);
  const refusal = server.offFolderRefusal(pending.keys());
  if (refusal) return declined(refusal);
  if (!command.acceptEdits && pending.size > 0 && server.recordsReviews) {
    return { kind: "declined", result: { result: "confirm" } };
  }

  const images = command.files.flatMap(({ image }) => image ?? []);
  const listed =
    command.model !== undefined || images.length > 0 ? await listModels(server.rpc) : [];
  const wanted = command.model?.toLowerCase();
  const chosen = listed.find(({ model }) =>
    [model.id, model.label].some((name) => name.toLowerCase() === wanted),
  );
  if (wanted !== undefined && !chosen) return declined("The agent has no such model.");
  const config = await configFor(server, command.conversation, chosen?.model.id);
  const noImages = listed.find(({ model }) => model.id === modelOf(config))?.takesImages === false;

  const added = additionsOf(command).map((text) => ADDED + text);
  const items = [command.text, ...added].filter(Boolean).map((text) => ({ text }));
  const media = (noImages ? [] : images).map(({ mimeType, bytes }) => ({
    mimeType,
    inlineData: bytes.toString("base64"),
  }));
  return {
    kind: "ready",
    folders: conversation?.folders ?? [],
    mark: String(conversation?.summary.stepCount ?? 0),
    send: async () => {
      server.promptedEdits.sending(command, pending);
      const delivery = await sendMessage(server, command.conversation, { items, media }, config);
      const plain = added.length === 0 && command.model === undefined;
      const missing = delivery.kind === "refused" && delivery.cause === "declined";
      const alone = server.listedCount === 1 && conversation !== undefined;
      const { editor } = server;
      const inPanel = missing && plain && alone && editor && (await sendInPanel(editor, command));
      const result = inPanel ? undefined : resultOf(delivery);
      if (result) server.promptedEdits.notShown(command);
      return result;
    },
  };
}

/** Sending returns no id, so the proof of delivery is a new step with the same text. */
export async function showsPrompt(
  server: LanguageServer,
  command: PromptCommand,
  mark: string,
  last: boolean,
): Promise<boolean> {
  const { conversation: id, text } = command;
  const steps = await readFrom(server.rpc, id, Number(mark));
  const facts = steps.map(factOf);
  const place = facts.findIndex((it) => it.kind === "prompt" && it.text === text.trim());
  const step = steps[place];
  if (!step && last) server.promptedEdits.notShown(command);
  if (!step) return false;
  await server.promptedEdits.shown(server, command);
  // If the bridge that sent the prompt has gone since, this one took its turn for history.
  const [watcher, index] = [server.conversations.get(id), Number(mark) + place];
  if (watcher && index < watcher.follower.readFrom) watcher.resume(turnAt(index, step));
  else void server.refresh();
  return true;
}

/**
 * The editor's command sends to whichever conversation its panel shows, which nothing reveals. So
 * it is used only on a build that lacks the RPC, and only when there is one conversation.
 */
async function sendInPanel(
  editor: Editor,
  { conversation, text }: PromptCommand,
): Promise<boolean> {
  try {
    const commands = await editor.commands();
    if (!commands.includes(OPEN_CONVERSATION) || !commands.includes(SEND_PROMPT)) return false;
    await editor.run(OPEN_CONVERSATION, conversation);
  } catch {
    return false;
  }
  await editor.run(SEND_PROMPT, text).catch(() => {});
  return true;
}

function resultOf(delivery: Delivery): CommandResult | undefined {
  if (delivery.kind !== "refused") return undefined;
  const busy = /already running/.test(delivery.detail);
  return busy ? { result: "busy" } : { result: "failed", detail: delivery.detail };
}
