import type { Progress, TurnEnd } from "../../../protocol/conversation.ts";
import { keyOf } from "../../ids.ts";
import { hasDiff } from "../../core/changes/turns.ts";
import type { Conversation, Turn } from "../../core/conversations/store.ts";
import type { ChangesOfTurn, ViewOf } from "../../core/views.ts";
import { caveatLines, checkoutLines, totalsText } from "./changes.ts";
import { encodeControl, type Control } from "./custom-id.ts";
import { code, codeInBold, CONTENT_CHARS, duration, lines } from "./markdown.ts";
import { button, quiet, type Button, type Message } from "../api/message.ts";
import { renderProse } from "./prose/index.ts";

export const ENDED: Record<TurnEnd, string> = {
  done: "✅ Done",
  failed: "❌ Failed",
  stopped: "⏹️ Stopped",
  paused: "💤 Idle",
  background: "⏳ Background tasks are still running",
};

/** What the lines around one side of an exchange can take. */
const LABEL_CHARS = 60;
const REPLY_CHARS = 1400;
/** What the lines for the task and the tool can take. */
const ACTIVITY_CHARS = 450;

export function renderHeader(conversation: Conversation, blocked: boolean): Message {
  const { title, agentName, machine, turn, checkout, opening } = conversation;
  const running = turn?.offline ? "🔌 Offline" : "⏳ Working";
  const going = turn && !turn.end ? running : ENDED[turn?.end ?? "paused"];
  const state = blocked ? "✋ Waiting for you" : going;
  const named = title === "" ? "New conversation" : codeInBold(title, 200);
  const text = lines(
    `💬 **${named}**`,
    state,
    `-# ${code(agentName)} on ${code(machine.name)}`,
    checkoutLines(checkout, false),
  );
  return quiet(lines(text, opening && renderOpening(opening, CONTENT_CHARS - text.length)), {
    fallback: `💬 **New conversation**\n${state}`,
  });
}

/** The last exchange at the desk. Each side is rendered apart, so that neither can change the other. */
function renderOpening(
  { prompt, reply }: NonNullable<Conversation["opening"]>,
  room: number,
): string {
  const side = (label: string, text: string): string => {
    const { parts, whole } = renderProse(text, { room: Math.floor(room / 2) - LABEL_CHARS });
    return text.trim() && lines(label, parts[0], !whole && "-# ✂️ The rest is at the desk.");
  };
  return lines(side("🖥️ **Typed at the desk**", prompt), side("🤖 **The agent**", reply));
}

export function renderProgress(
  { id }: Conversation,
  turn: Turn,
  project: string,
  progress?: Progress,
  prompt = "",
): Message {
  if (turn.offline) return quiet("-# 🔌 Out of touch with the machine.");
  const room = Math.min(REPLY_CHARS, CONTENT_CHARS - ACTIVITY_CHARS - prompt.length);
  const [reply] = room < 100 ? [] : renderProse(progress?.text ?? "", { room }).parts;
  const customId = encodeControl({ verb: "stop", project, target: id, choice: keyOf(turn.id) });
  const text = lines(
    `⏳ **Working**${progress?.task ? ` on ${code(progress.task, 200)}` : "…"}`,
    progress?.tool && `🔧 ${code(progress.tool, 200)}`,
    reply,
  );
  return quiet(text, { buttons: [button("Stop", customId)] });
}

export function renderDuration(view: ViewOf<"turn_duration">, project: string): Message {
  const changed = { turn: view.turn.id, changes: view.changes };
  const text = lines(`-# Worked for ${duration(view.tookMs)}.`, changeLines(changed));
  return quiet(text, { buttons: changeButtons(changed, project, view.conversation.id) });
}

/** Shows a turn's state under its prompt, if it has that message, and so saves one of its own. */
export function under(prompt: Message | undefined, state: Message): Message {
  return prompt ? { ...prompt, turn: { text: state.text, buttons: state.buttons } } : state;
}

export function changeLines({ changes }: ChangesOfTurn): string {
  if (!changes) return "";
  const { totals, problem } = changes;
  if (problem !== undefined) return `-# No diff or undo for this turn: ${code(problem, 410)}`;
  if (!totals) return lines("-# Its changes were not counted in time.", caveatLines(changes));
  return lines(totals.files > 0 && `📝 ${totalsText(totals)}`, caveatLines(changes));
}

export function changeButtons(
  { turn, changes }: ChangesOfTurn,
  project: string,
  target: string,
): Button[] {
  if (!hasDiff(changes)) return [];
  const of = (label: string, verb: Control["verb"]): Button =>
    button(label, encodeControl({ verb, project, target, choice: keyOf(turn) }));
  return [of("View diff", "diff"), of("Undo", "undo"), of("Commit", "commit")];
}
