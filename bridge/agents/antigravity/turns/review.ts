// Accepts or rejects edits through the editor. Its commands name no file and report nothing, so
// what each would reach is worked out first, and what it did is read from the agent afterwards.
import { basename } from "node:path";
import { messageOf } from "../../../../protocol/parse.ts";
import { realFolder } from "../../../state/folders.ts";
import type { Delivery, Editor } from "../../adapter.ts";
import type { Conversation } from "../conversation.ts";
import type { LanguageServer } from "../server.ts";
import { readFrom } from "../steps.ts";
import { textAt } from "./artifacts.ts";
import { isSameFile, pendingEdits, type Shown } from "./edits.ts";

interface Review {
  server: LanguageServer;
  conversation: Conversation;
  editor: Editor;
  /** The files, as the card showed them. */
  shown: Shown;
  /** The first step that the card took into account. */
  from: number;
}

const COMMANDS = {
  all: ["acceptAllChanges"],
  file: ["inlineDiff.acceptAll", "sideBySide.acceptAll", "prioritized.agentAcceptAllInFile"],
  hunk: ["prioritized.agentAcceptFocusedHunk"],
};
/** How much of the window's history is searched for edits that the card did not show. */
const SEARCHED_STEPS = 5000;

export async function settleEdits(review: Review, accept: boolean): Promise<Delivery> {
  const { editor, shown } = review;
  let commands: Record<keyof typeof COMMANDS, string[]>;
  let unshown: Unshown;
  try {
    commands = await commandsFor(editor, accept);
    unshown = await unshownEdits(review);
  } catch (error) {
    return declined(`The editor could not be read: ${messageOf(error)}`);
  }
  // Reading takes time, so this is asked at the last moment.
  const objection = (path: string): string | undefined =>
    accept ? undefined : lossIn(review, unshown, path);
  const loss = [...shown.keys()].map(objection).find(Boolean);
  if (loss) return declined(loss);

  const [all] = commands.all;
  if (all !== undefined && unshown.none) {
    return editor.run(all).then(
      () => ({ kind: "accepted" }),
      () => ({ kind: "unknown" }),
    );
  }
  const byFile = commands.file.length > 0;
  if (!byFile && commands.hunk.length === 0) {
    return declined(
      all === undefined
        ? `The editor has no command to ${accept ? "accept" : "reject"} edits just now.`
        : "The editor's command would reach edits that the card does not show.",
    );
  }
  let ran = false;
  for (const [path, { hunks }] of shown) {
    const runs = byFile ? commands.file : Array.from({ length: hunks }, () => commands.hunk).flat();
    if (await runIn(editor, path, runs, objection)) ran = true;
  }
  return ran ? { kind: "accepted" } : declined("The editor did not open the files.");
}

/** What rejecting a file would destroy beyond what the card showed, if anything. */
function lossIn({ editor, shown }: Review, { earlier }: Unshown, path: string): string | undefined {
  const name = basename(path);
  if (editor.isDirty(path)) return `${name} has unsaved changes in the editor.`;
  if (textAt(path) !== shown.get(path)?.text) return `${name} has changed since the card.`;
  const shared = earlier.some((other) => isSameFile(path, other));
  return shared ? `${name} has other edits pending, which the card does not show.` : undefined;
}

/** Checked at the time of use, because commands register late. */
async function commandsFor(
  editor: Editor,
  accept: boolean,
): Promise<Record<keyof typeof COMMANDS, string[]>> {
  const existing = new Set(await editor.commands());
  const find = (names: string[]): string[] =>
    names
      .map((name) => (accept ? name : name.replace("accept", "reject").replace("Accept", "Reject")))
      .map((name) => `antigravity.${name}`)
      .filter((name) => existing.has(name));
  return { all: find(COMMANDS.all), file: find(COMMANDS.file), hunk: find(COMMANDS.hunk) };
}

/** Whether any command ran. Each acts on the focused file, and focus can move at any moment. */
async function runIn(
  editor: Editor,
  path: string,
  commands: string[],
  objection: (path: string) => string | undefined,
): Promise<boolean> {
  let ran = false;
  try {
    await editor.focus(path);
    if (objection(path)) return false;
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

interface Unshown {
  /** Files with pending edits that the card's diff does not go back to. */
  earlier: string[];
  /** It is known that the window has no pending edit beyond the card's. */
  none: boolean;
}

async function unshownEdits({
  server,
  conversation,
  editor,
  shown: files,
  from,
}: Review): Promise<Unshown> {
  await server.refresh();
  const others = [...server.conversations.values()]
    .filter((other) => other !== conversation)
    .sort((a, b) => b.summary.lastModifiedTime.localeCompare(a.summary.lastModifiedTime));
  // Another folder's conversations are not ours to read.
  let none =
    server.ready &&
    !server.strays &&
    editor.folders().every((folder) => isSameFile(realFolder(folder), server.folder));
  const earlier: string[] = [];
  let budget = SEARCHED_STEPS;
  for (const each of [conversation, ...others]) {
    const start = Math.max(0, each.summary.stepCount - budget);
    const steps = budget > 0 ? await readFrom(server.rpc, each.id, start) : [];
    budget -= steps.length;
    const pending = pendingEdits(steps);
    const shown = each === conversation ? pendingEdits(steps.slice(Math.max(0, from - start))) : [];
    const hidden = pending.filter(
      ({ path, before }) =>
        !files.has(path) || !shown.some((edit) => edit.path === path && edit.before === before),
    );
    earlier.push(...hidden.map(({ path }) => path));
    none &&= start === 0 && hidden.length === 0 && !each.busy && !steps.includes(undefined);
  }
  return { earlier, none };
}

function declined(detail: string): Delivery {
  return { kind: "refused", cause: "declined", detail };
}
