// Prompts and stops for a session that runs in someone's terminal.
import { setTimeout as pause } from "node:timers/promises";
import {
  commandCalledBy,
  slashWordOf,
  type OwnCommand,
} from "../../../../protocol/agent-controls.ts";
import type { CommandResult } from "../../../../protocol/conversation.ts";
import { SECOND_MS } from "../../../../protocol/limits.ts";
import { messageOf } from "../../../../protocol/parse.ts";
import { findProgram, withoutShell } from "../../../system/programs.ts";
import { ProgramError, runProgram } from "../../../system/run-program.ts";
import { pollUntil } from "../../../system/timer.ts";
import { declined, type PreparedCommand, type PromptCommand } from "../../adapter.ts";
import type { TerminalContext } from "../profile.ts";
import { typedText } from "../prompt.ts";
import { Pane, type PaneView } from "../tmux/pane.ts";
import type { SessionState } from "./profile.ts";
import type { HookSession } from "./session.ts";

type Result = CommandResult | undefined;
type Send = (text: string) => Promise<Result>;

/** The pause before Enter, since an agent takes one that follows a paste at once as pasted text. */
const PASTE_MS = 600;
const SETTLE_MS = 3 * SECOND_MS;
/** How long after an agent goes idle its screen shows that. It is too short to type a draft in. */
const REDRAW_MS = 500;
/** An agent reads its queue of prompts only every ten seconds or so. */
const QUEUE_MS = 20 * SECOND_MS;

export async function prepareTerminalPrompt(
  session: HookSession,
  command: PromptCommand,
): Promise<PreparedCommand> {
  const route = await routeFor(session, command);
  if (typeof route !== "function") return { kind: "declined", result: route };
  const runsCommand = !!(await commandCalledBy(command, async () => terminalCommandsOf(session)));
  const { text, skipped } = typedText(command, runsCommand);
  if (text === "") return declined("Nothing was left to send.", skipped);
  return {
    kind: "ready",
    folders: session.source.folders,
    // `verify` looks for a turn after this one that has the prompt.
    mark: session.record.turn?.id ?? "",
    skipped,
    runsCommand,
    async send() {
      session.sentPrompt = { sent: text, prompt: command.text };
      const result = await route(text).catch((error: unknown): Result => ({
        result: "unconfirmed",
        detail: messageOf(error),
      }));
      // Nothing was sent, so a prompt typed at the desk with the same words must not pass for it.
      if (result && result.result !== "unconfirmed") session.sentPrompt = undefined;
      return result;
    },
  };
}

/** Only a paste can carry a command: the other routes give the model plain text. */
export function terminalCommandsOf({ context, record }: HookSession): OwnCommand[] {
  return (record.pane && context.hooks.routes?.commands) ?? [];
}

export async function prepareTerminalStop(
  session: HookSession,
  turn: string,
): Promise<PreparedCommand> {
  if (session.runningTurn?.id !== turn) return declined("That turn has ended.");
  const { agent, hooks } = session.context;
  const { stopKey, stopOutput } = hooks.routes ?? {};
  const ready = { kind: "ready", folders: session.source.folders, mark: turn } as const;
  const keyboard = stopKey === undefined ? undefined : await keyboardOf(session);
  if (stopKey !== undefined && keyboard && !keyboard.view.inputBlocked) {
    // Whether the key arrived or not, only the end of the turn shows that it stopped.
    const send = (): Promise<undefined> =>
      pressStop(session, keyboard.pane, stopKey).catch(() => undefined);
    return { ...ready, send };
  }
  if (!stopOutput)
    return declined(`${agent.name} runs in a terminal, and can be stopped only there.`);
  return {
    ...ready,
    async send() {
      session.stoppingTurn = turn;
      if (session.requests.stopTurn(stopOutput.request)) session.endTurn("stopped");
      if (await pollUntil(() => session.runningTurn?.id !== turn, SETTLE_MS)) return undefined;
      return { result: "unconfirmed", detail: "Outside tmux, it stops when it next uses a tool." };
    },
  };
}

/** A stopped prompt that comes back to the input would block every later one. A draft is left alone. */
async function pressStop(session: HookSession, pane: Pane, stopKey: string): Promise<undefined> {
  const { acceptsPaste, clearKey } = session.context.hooks.routes ?? {};
  const isInputEmpty = async (): Promise<boolean | undefined> => {
    const view = (await keyboardOf(session))?.view;
    if (!view || view.inputBlocked) return undefined;
    return acceptsPaste?.({ ...view, ...(await pane.screen()) });
  };
  const isIdle = async (): Promise<boolean> => (await session.readState())?.state === "idle";
  const { sentPrompt } = session;
  const wasEmpty = await isInputEmpty();
  await pane.press(stopKey);
  if (clearKey === undefined || !wasEmpty || !(await pollUntil(isIdle, SETTLE_MS))) return;
  const cameBack = await pollUntil(async () => (await isInputEmpty()) === false, REDRAW_MS);
  // What is there may also be our next prompt, just pasted.
  if (cameBack && (await isIdle()) && session.sentPrompt === sentPrompt) await pane.press(clearKey);
}

async function routeFor(
  session: HookSession,
  command: PromptCommand,
): Promise<Send | CommandResult> {
  const { context, heldHook } = session;
  const { agent, user, hooks } = context;
  const { acceptsPaste, queue, continueWith } = hooks.routes ?? {};
  if (continueWith && heldHook?.open) {
    return async (text) => {
      // Nothing has been sent if the hook has gone meanwhile.
      if (!heldHook.open) return { result: "busy" };
      if (await heldHook.print(continueWith(text))) session.startTurn(command.text);
      session.sentPrompt = undefined;
      return undefined;
    };
  }
  if (hooks.routes && session.runningTurn) return { result: "busy" };
  if (acceptsPaste && session.record.pane) return pasteRoute(session);
  // A queue fails only once it is tried, so a prompt that is to be forked has tried it already.
  if (!queue || command.fork) {
    const how = acceptsPaste
      ? "is idle in a terminal outside tmux, where it takes a prompt only as a turn ends"
      : "runs in a terminal, where it takes prompts only from the keyboard";
    return unreachable(
      context,
      `${agent.name} ${how}. Type it there, or quit it and send this again.`,
    );
  }
  const program = findProgram(agent.program, user.env);
  if (program === undefined)
    return unreachable(context, `${agent.program} is not on the bridge's PATH.`);
  const [file, ...lead] = withoutShell(program, user.env) ?? [];
  if (file === undefined) {
    return unreachable(
      context,
      `${program} is a batch file, where a shell would read the prompt as commands.`,
    );
  }
  return async (text) => {
    const args = [...lead, ...queue(session.record.session, text)];
    try {
      await runProgram(file, args, { env: user.env, cwd: context.folder, timeoutMs: QUEUE_MS });
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      const detail = error.stderr || `${agent.program} did not take it.`;
      if (error.ending === "timeout") return { result: "unconfirmed", detail };
      return unreachable(context, detail);
    }
    await pollUntil(() => session.sentPrompt === undefined, QUEUE_MS);
    return undefined;
  };
}

/** Pastes only while the session's own process is idle: an Enter could otherwise answer a dialog. */
async function pasteRoute(session: HookSession): Promise<Send | CommandResult> {
  const { context } = session;
  const { name } = context.agent;
  // If the agent's files do not give its state, it is worked out from its hooks.
  const state = async (): Promise<SessionState["state"]> =>
    (await session.readState())?.state ??
    (session.requests.hasPending ? "waiting" : session.runningTurn ? "busy" : "idle");
  const readyPane = async (): Promise<Pane | CommandResult> => {
    const keyboard = await keyboardOf(session);
    if (!keyboard)
      return unreachable(context, `Its tmux pane no longer has ${name} at the keyboard.`);
    const { pane, view } = keyboard;
    if (view.inputBlocked)
      return unreachable(context, "Its tmux pane is in copy mode, locked or synchronised.");
    if ((await state()) === "busy") return { result: "busy" };
    const screen = { ...view, ...(await pane.screen()) };
    const clear = (await state()) === "idle" && context.hooks.routes?.acceptsPaste?.(screen);
    return clear
      ? pane
      : unreachable(context, `${name} has a dialog open, or something typed at its prompt.`);
  };
  // A hook reports the end of a turn a moment before the screen shows it.
  const settledAt = (session.record.turn?.endedAt ?? 0) + SETTLE_MS;
  const found = await pollUntil(readyPane, settledAt - Date.now(), (it) => it instanceof Pane);
  if (!(found instanceof Pane)) return found;
  return async (text) => {
    // Checked again, because claiming the command on disk in between can be slow.
    const still = await readyPane();
    if (!(still instanceof Pane)) return still;
    // The space closes any completion menu, which would take the Enter for itself.
    // A long paste is folded into a placeholder, so a command's name is pasted apart from the rest.
    const name = slashWordOf(text) ?? "";
    for (const part of [name, text.slice(name.length).trim()])
      if (part) await found.paste(`${part} `);
    await pause(PASTE_MS);
    const view = (await keyboardOf(session))?.view;
    if (!view || view.inputBlocked || (await state()) !== "idle") {
      const detail = "It was pasted, but the terminal changed before Enter could be pressed.";
      return { result: "unconfirmed", detail };
    }
    await found.press("Enter");
    return undefined;
  };
}

async function keyboardOf(
  session: HookSession,
): Promise<{ pane: Pane; view: PaneView } | undefined> {
  const { context, record } = session;
  if (!record.pane || !record.process) return undefined;
  const pane = new Pane(record.pane, context.user.env);
  const view = await pane.viewIfAtKeyboard(context.agent, record.process);
  return view && { pane, view };
}

/** Nothing was sent to the terminal. A fork of its session could take the prompt instead. */
export function unreachable({ agent }: TerminalContext, detail: string): CommandResult {
  return { result: "failed", detail, canFork: agent.acp.forks };
}
