// Accepts or rejects edits through the editor. Its commands name no file and return nothing, so
// what each would reach is worked out first, and what it did is read from the agent afterwards. The
// command for all files is never used: it would also reach the pending edits of deleted
// conversations, which nothing lists.
import { basename } from "node:path";
import { DAY_MS, LIMITS } from "../../../../protocol/limits.ts";
import { messageOf } from "../../../../protocol/parse.ts";
import { keepReplaced } from "../../../state/replaced-files.ts";
import { sha256 } from "../../../system/crypto.ts";
import type { Delivery, Editor } from "../../adapter.ts";
import type { Edit } from "../steps/facts.ts";
import { readFrom } from "../steps/read.ts";
import { textAt } from "../turns/artifacts.ts";
import type { ConversationWatcher } from "../watch/conversation-watcher.ts";
import type { LanguageServer } from "../watch/language-server.ts";
import { editsIn, isSameFile, pendingOf, type ReviewedFiles } from "./edits.ts";
import { restoreIfSaved, restoreOnceSaved, type RejectedFile } from "./restore.ts";

interface Review {
  server: LanguageServer;
  conversation: ConversationWatcher;
  editor: Editor;
  /** The files, as the card showed them. */
  shown: ReviewedFiles;
  /** The conversation's recent edits, oldest first. */
  edits: Edit[];
}

const COMMANDS = {
  file: ["inlineDiff.acceptAll", "sideBySide.acceptAll", "prioritized.agentAcceptAllInFile"],
  hunk: ["prioritized.agentAcceptFocusedHunk"],
};
/** How much of the window's history is searched for edits that the card did not show. */
const SEARCHED_STEPS = 5000;

export async function settleEdits(review: Review, accept: boolean): Promise<Delivery> {
  const { editor, shown } = review;
  let commands: typeof COMMANDS;
  let unshown: string[];
  try {
    commands = await commandsFor(editor, accept);
    unshown = accept ? [] : await unshownEdits(review);
  } catch (error) {
    return declinedAnswer(`The editor could not be read: ${messageOf(error)}`);
  }
  // A file can change at any moment, so this is checked again just before each command.
  const lossAt = (path: string): string | undefined =>
    accept ? undefined : lossIn(review, unshown, path);
  const loss = [...shown.keys()].map(lossAt).find(Boolean);
  if (loss) return declinedAnswer(loss);

  const byFile = commands.file.length > 0;
  if (!byFile && commands.hunk.length === 0) {
    const verb = accept ? "accept" : "reject";
    return declinedAnswer(`The editor has no command to ${verb} one file's edits just now.`);
  }
  let ran = false;
  const unsaved = new Map<string, RejectedFile>();
  try {
    for (const [path, file] of shown) {
      const runs = byFile
        ? commands.file
        : Array.from({ length: file.hunks }, () => commands.hunk).flat();
      if (!(await runIn(editor, path, runs, lossAt))) continue;
      ran = true;
      if (accept) continue;
      const keep = (bytes: Buffer): void => keepAndTell(review, path, bytes);
      const rejected = { ...file, versions: versionsOf(review, path), keep };
      if (!restoreIfSaved(path, rejected)) unsaved.set(path, rejected);
    }
    await restoreOnceSaved(unsaved);
  } catch {
    return { kind: "unknown" };
  }
  return ran ? { kind: "accepted" } : declinedAnswer("The editor did not open the files.");
}

function keepAndTell({ server, conversation }: Review, path: string, bytes: Buffer): void {
  const copy = keepReplaced(server.context.stateHome, path, bytes);
  const text = `⚠️ After the rejection, \`${basename(path)}\` was not as the card showed it would be, so it was put right. If you saved it just then, your version is in \`${copy}\` for ${LIMITS.historyMs / DAY_MS} days.`;
  const key = `replaced:${sha256(copy, 16)}`;
  server.context.onEvent(conversation.source, { type: "said", key, text });
}

function versionsOf({ edits }: Review, path: string): string[] {
  return edits.flatMap((edit) =>
    edit.path === path && edit.accepted === undefined ? (edit.before ?? []) : [],
  );
}

/** What rejecting a file would destroy beyond what the card showed, if anything. */
function lossIn({ editor, shown }: Review, unshown: string[], path: string): string | undefined {
  const name = basename(path);
  if (editor.isDirty(path)) return `${name} has unsaved changes in the editor.`;
  if (textAt(path) !== shown.get(path)?.text) return `${name} has changed since the card.`;
  const shared = unshown.some((other) => isSameFile(path, other));
  return shared ? `${name} has other edits pending, which the card does not show.` : undefined;
}

/** Looked up at each use, because the editor registers its commands late. */
async function commandsFor(editor: Editor, accept: boolean): Promise<typeof COMMANDS> {
  const existing = new Set(await editor.commands());
  const find = (names: string[]): string[] =>
    names
      .map((name) => (accept ? name : name.replace("accept", "reject").replace("Accept", "Reject")))
      .map((name) => `antigravity.${name}`)
      .filter((name) => existing.has(name));
  return { file: find(COMMANDS.file), hunk: find(COMMANDS.hunk) };
}

/** Whether any command ran. Each acts on the focused file, and focus can move at any moment. */
async function runIn(
  editor: Editor,
  path: string,
  commands: string[],
  lossAt: (path: string) => string | undefined,
): Promise<boolean> {
  let ran = false;
  try {
    await editor.focus(path);
    if (lossAt(path)) return false;
    for (const command of commands) {
      if (!isSameFile(editor.activeFile() ?? "", path)) break;
      ran = true;
      await editor.run(command);
    }
  } catch {
    // The other files are still worth trying. What is left shows on the card.
  }
  return ran;
}

/** Files with pending edits that the card's diff does not go back to, as far as steps show them. */
async function unshownEdits({ server, conversation, shown }: Review): Promise<string[]> {
  await server.refresh();
  const own = new Set([conversation, ...conversation.subagents]);
  const others = [...server.conversations.values()]
    .filter((other) => !own.has(other))
    .sort((a, b) => b.summary.lastModifiedTime.localeCompare(a.summary.lastModifiedTime));
  const unshown: string[] = [];
  let budget = SEARCHED_STEPS;
  for (const each of [conversation, ...others]) {
    if (budget <= 0) break;
    const steps = await readFrom(server.rpc, each.id, Math.max(0, each.summary.stepCount - budget));
    budget -= steps.length;
    for (const { path, createdAt } of pendingOf(editsIn(steps))) {
      const older = Date.parse(createdAt) < Date.parse(shown.get(path)?.since ?? "");
      if (each !== conversation || older) unshown.push(path);
    }
  }
  return unshown;
}

export function declinedAnswer(detail: string): Delivery {
  return { kind: "refused", cause: "declined", detail };
}
