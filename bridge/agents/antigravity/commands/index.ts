import * as z from "zod";
import type { CommandResult } from "../../../../protocol/conversation.ts";
import { messageOf, parseJson } from "../../../../protocol/parse.ts";
import { Id } from "../../../../protocol/request.ts";
import { declined, type AgentCommand, type PreparedCommand } from "../../adapter.ts";
import { pathToUri } from "../paths.ts";
import { isNotFound } from "../steps/read.ts";
import { parseTurnId } from "../turns/turn-id.ts";
import type { ConversationWatcher } from "../watch/conversation-watcher.ts";
import type { LanguageServer } from "../watch/language-server.ts";
import { NO_CONVERSATION, OPEN_CONVERSATION, preparePrompt } from "./prompt.ts";

type Stop = Extract<AgentCommand, { kind: "stop" }>;

const Started = z.object({ cascadeId: Id });

const SHARED_CHECKOUT = {
  kind: "shared",
  reason: "Antigravity works only in the folder that its editor has open.",
} as const;

export async function prepareCommand(
  server: LanguageServer,
  command: AgentCommand,
): Promise<PreparedCommand> {
  await server.refreshOrThrow();
  if (command.kind === "start") {
    return { kind: "ready", folders: [], mark: "", send: () => start(server, command.worktree) };
  }
  if (command.kind === "stop") return prepareStop(server, command);
  try {
    return await preparePrompt(server, command);
  } catch (error) {
    if (isNotFound(error) && !server.starting) return declined(NO_CONVERSATION);
    throw error;
  }
}

export async function showsStop(server: LanguageServer, command: Stop): Promise<boolean> {
  await server.refreshOrThrow();
  return !isInTurn(server.conversations.get(command.conversation), command);
}

/** An unknown outcome is reported as a failure, since at worst an empty conversation is left. */
async function start(server: LanguageServer, wantsWorktree = false): Promise<CommandResult> {
  try {
    const reply = await server.rpc.write("StartCascade", {
      source: "CORTEX_TRAJECTORY_SOURCE_CASCADE_CLIENT",
      workspaceUris: [pathToUri(server.folder)],
    });
    const started = parseJson(Started, reply);
    if (!started.ok) throw new Error("it gave no id");
    await openInPanel(server, started.value.cascadeId).catch(() => {});
    const checkout = wantsWorktree ? SHARED_CHECKOUT : undefined;
    return { result: "started", conversation: started.value.cascadeId, checkout };
  } catch (error) {
    return { result: "failed", detail: `No conversation was started: ${messageOf(error)}` };
  }
}

export async function openInPanel({ editor }: LanguageServer, conversation: string): Promise<void> {
  if (!(await editor?.commands())?.includes(OPEN_CONVERSATION)) return;
  void editor?.run(OPEN_CONVERSATION, conversation).catch(() => {});
}

function prepareStop(server: LanguageServer, command: Stop): PreparedCommand {
  const conversation = server.conversations.get(command.conversation);
  if (!conversation || !isInTurn(conversation, command)) {
    server.resume(command.conversation, command.turn);
    return declined("That turn had already ended.");
  }
  return {
    kind: "ready",
    folders: conversation.folders,
    mark: "",
    send: async () => {
      conversation.follower.setStopRequested(true);
      const { id, subagents } = conversation;
      // Cancelling the parent's turn alone would leave its subagents at work.
      const delivery = await (subagents.some(({ busy }) => busy)
        ? server.deliver("ForceStopCascadeTree", { conversationId: id })
        : server.deliver("CancelCascadeInvocation", { cascadeId: id }));
      if (delivery.kind !== "refused") return undefined;
      conversation.follower.setStopRequested(false);
      return { result: "failed", detail: delivery.detail };
    },
  };
}

/** A stop is for the turn that its sender saw, and never for a later one. */
function isInTurn(conversation: ConversationWatcher | undefined, { turn }: Stop): boolean {
  const index = parseTurnId(turn)?.index ?? -1;
  return conversation?.busy === true && conversation.summary.lastUserInputStepIndex <= index;
}
