// What a turn has left to be answered, read afresh each time: nothing here is remembered.
import { basename } from "node:path";
import type { Ask, Changes, Choice } from "../../../../protocol/request.ts";
import { realFolder } from "../../../state/folders.ts";
import type { Ending, Sighting } from "../../adapter.ts";
import type { Conversation } from "../conversation.ts";
import { sendMessage } from "../orders/message.ts";
import { pathToUri } from "../paths.ts";
import type { LanguageServer } from "../server.ts";
import { readFrom, type Page } from "../steps.ts";
import { brainFolders, textAt } from "./artifacts.ts";
import { diffOf, pathWithin, pendingEdits } from "./edits.ts";
import { noteOf, type Edit, type Note } from "./notes.ts";
import { settleEdits } from "./review.ts";
import { formatTurnWait, turnAt, type TurnWait } from "./turn-id.ts";

/** Edits that earlier turns left unreviewed are shown too, from this many steps back. */
const LOOK_BACK = 200;

const YES: Choice = { id: "yes", meaning: "allow_once" };
const NO: Choice = { id: "no", meaning: "deny" };
const SUPERSEDED: Ending = { kind: "gone", cause: "superseded" };

interface Aftermath {
  server: LanguageServer;
  conversation: Conversation;
  id: string;
  /** From some way before the turn to the end of the conversation, and the index of the first. */
  steps: Page;
  from: number;
  /** The step that names it, as an index into `steps`, and its note. */
  place: number;
  note: Note;
  /** What came after that step, up to the next prompt, and that prompt. */
  later: Note[];
  next: Extract<Note, { kind: "input" }> | undefined;
}

export async function lookAtTurn(
  server: LanguageServer,
  conversation: Conversation,
  wait: TurnWait,
): Promise<Sighting> {
  const sighting = await sightingOf(server, conversation, wait);
  const { follower } = conversation;
  if (sighting.kind === "waiting") follower.standing.add(sighting.wait.wait);
  else follower.standing.delete(formatTurnWait(wait));
  return sighting;
}

async function sightingOf(
  server: LanguageServer,
  conversation: Conversation,
  { kind, at }: TurnWait,
): Promise<Sighting> {
  const from = Math.min(firstToRead(conversation), Math.max(0, at.index - LOOK_BACK));
  const steps = await readFrom(server.rpc, conversation.id, from, { pastInputAfter: at.index });
  const all = steps.map((step): Note => (step ? noteOf(step) : { kind: "internal" }));
  const over = all.findIndex((note, place) => place > at.index - from && note.kind === "input");
  const notes = over === -1 ? all : all.slice(0, over);

  // A prompt or an edit ends what came before it, and each gives pending edits a new card.
  const place = notes.findLastIndex(
    (note) => ["input", "edit"].includes(note.kind) || (kind === "plan" && planIn(note).length > 0),
  );
  const [step, note] = [steps[place], notes[place]];
  if (!step || !note) return ended(SUPERSEDED);
  const id = formatTurnWait({ kind, at: turnAt(from + place, step) });
  if (at.createdAt !== "" && id !== formatTurnWait({ kind, at })) return ended(SUPERSEDED);

  const later = notes.slice(place + 1);
  const next = all.slice(notes.length).find((after) => after.kind === "input");
  const aftermath = { server, conversation, id, steps, from, place, note, later, next };
  return kind === "plan" ? planOf(aftermath) : reviewOf(aftermath);
}

export async function hasPendingEdits(
  { rpc }: LanguageServer,
  conversation: Conversation,
): Promise<boolean> {
  const steps = await readFrom(rpc, conversation.id, firstToRead(conversation));
  return shownOf(steps, conversation.folders).length > 0;
}

/** The edits that await review, or else the latest ones. */
export async function latestChanges(
  { rpc }: LanguageServer,
  conversation: Conversation,
): Promise<Changes> {
  const { id, folders } = conversation;
  const steps = await readFrom(rpc, id, firstToRead(conversation));
  const kinds = steps.map((step) => step && noteOf(step).kind);
  const lastTurn = steps.slice(Math.max(0, kinds.lastIndexOf("input", kinds.lastIndexOf("edit"))));
  const unreviewed = lastTurn.filter((step) => step && noteOf(step).kind === "edit");
  const pending = shownOf(steps, folders);
  const { files, diff } = diffOf(
    pending.length > 0 ? pending : shownOf(unreviewed, folders),
    folders,
  );
  return { files, diff };
}

function firstToRead({ summary }: Conversation): number {
  return Math.max(0, summary.lastUserInputStepIndex - LOOK_BACK);
}

function planIn(note: Note): string[] {
  return "plan" in note ? note.plan : [];
}

function planOf({ server, conversation, id, steps, note, next }: Aftermath): Sighting {
  const paths = planIn(note);
  if (paths.length === 0) return ended(SUPERSEDED);
  if (next?.approves !== undefined) {
    return ended({ kind: "recorded", answer: next.approves ? "allow_once" : "deny" });
  }
  // Some builds keep no record of the answer, which leaves a message with nothing in it.
  if (next) return ended(next.text === "" ? { kind: "inferred" } : SUPERSEDED);

  const { folders } = conversation;
  const readable = [...folders, ...brainFolders(server.home, conversation.id).map(realFolder)];
  const texts = paths.map((path) => (pathWithin(readable, path) && textAt(path)?.trim()) || "");
  const titled = texts.map((text, at) => `# ${basename(paths[at] ?? "")}\n\n${text}`);
  const shown = texts.every((text) => text !== "");
  const edited = shownOf(steps, folders).length > 0;
  const ask: Ask = {
    kind: "plan",
    action: "other",
    subject: shown ? (paths.length > 1 ? titled : texts).join("\n\n") : "",
    note: edited ? "Answering may also accept the edits that are under review." : undefined,
    folder: server.folder,
    choices: [...(shown ? [YES] : []), { ...NO, takesReason: true }],
  };
  return {
    kind: "waiting",
    wait: { ...conversation.source, wait: id, ask },
    answer: ({ choice, reason }) => {
      const status = choice === YES.id ? "APPROVED" : "REQUESTED_CHANGES";
      const artifactComments = paths.map((path) => ({
        artifactUri: pathToUri(path, process.platform),
        fullFile: {},
        approvalStatus: `ARTIFACT_APPROVAL_STATUS_${status}`,
        comment: reason,
      }));
      return sendMessage(server, conversation.id, { artifactComments });
    },
  };
}

function reviewOf(aftermath: Aftermath): Sighting {
  const { server, conversation, id, steps, from, place, note, later, next } = aftermath;
  if (next) return ended(SUPERSEDED);
  const { folders, follower } = conversation;
  const { editor } = server;
  const edits = shownOf(steps, folders);
  follower.unreviewed = edits.length > 0;
  if (edits.length === 0) return ended(endingOfReview(later));
  // With no buttons to offer, the same diff would be no news.
  if (!editor && note.kind === "input") return ended(SUPERSEDED);

  const { files, diff, shown, whole } = diffOf(edits, folders);
  // An unreadable step may be an earlier edit, and a rejection would go back to before that.
  const certain = !steps.slice(0, place).includes(undefined);
  const doubt = "Some steps could not be read, so there may be more changes than these.";
  const unshown = "Some changes cannot be shown here, so review them at the desk.";
  const ask: Ask = {
    kind: "review",
    action: "write",
    subject: "",
    changes: { files, diff },
    note: whole ? (certain ? undefined : doubt) : unshown,
    folder: server.folder,
    choices: editor && whole ? [YES, ...(certain ? [NO] : [])] : [],
  };
  return {
    kind: "waiting",
    wait: { ...conversation.source, wait: id, ask },
    answer: async ({ choice }) =>
      editor
        ? settleEdits({ server, conversation, editor, shown, from }, choice === YES.id)
        : { kind: "refused", cause: "declined", detail: "There is no editor." },
  };
}

/** Nothing is pending any more. Where no review was recorded, the files are as they were before. */
function endingOfReview(later: Note[]): Ending {
  const verdicts = later.flatMap((note) => (note.kind === "reviewed" ? note.accepted : []));
  const last = verdicts.at(-1) ?? false;
  // Some files were settled one way, and the rest, which is what the card last showed, the other.
  if (verdicts.includes(!last)) return { kind: "inferred", allowed: last };
  return { kind: "recorded", answer: last ? "allow_once" : "deny" };
}

/** A file outside the conversation's folders is never read, as nobody has enabled its folder. */
function shownOf(steps: Page, folders: string[]): Edit[] {
  return pendingEdits(steps).filter(({ path }) => pathWithin(folders, path) !== undefined);
}

function ended(ending: Ending): Sighting {
  return { kind: "ended", ending };
}
