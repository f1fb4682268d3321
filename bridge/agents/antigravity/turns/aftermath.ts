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
import { diffOf, isSameFile, isUndone, pathWithin, pendingEdits } from "./edits.ts";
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
  /** The turn's own notes, and the prompt that came next. */
  notes: Note[];
  next: Extract<Note, { kind: "input" }> | undefined;
}

/** A turn whose time is not given is whichever starts at that index. */
export async function lookAtTurn(
  server: LanguageServer,
  conversation: Conversation,
  { kind, turn }: TurnWait,
): Promise<Sighting> {
  const from = kind === "plan" ? turn.index : Math.max(0, turn.index - LOOK_BACK);
  const steps = await readFrom(server.rpc, conversation.id, from, { pastInputAfter: turn.index });
  const first = steps[turn.index - from];
  if (!first || (turn.createdAt !== "" && first.metadata.createdAt !== turn.createdAt)) {
    return ended(SUPERSEDED);
  }
  const later = steps.slice(turn.index - from + 1).flatMap((step) => (step ? noteOf(step) : []));
  const next = later.find((note) => note.kind === "input");
  const notes = [noteOf(first), ...(next ? later.slice(0, later.indexOf(next)) : later)];
  const id = formatTurnWait({ kind, turn: turnAt(turn.index, first) });
  const aftermath = { server, conversation, id, steps, from, notes, next };
  const sighting = kind === "plan" ? planOf(aftermath) : reviewOf(aftermath);
  if (sighting.kind === "waiting") conversation.follower.standing.add(id);
  else conversation.follower.standing.delete(id);
  return sighting;
}

/** The edits that await review, or else the latest ones. */
export async function latestChanges(
  { rpc }: LanguageServer,
  { id, summary, folders }: Conversation,
): Promise<Changes> {
  const from = Math.max(0, summary.lastUserInputStepIndex - LOOK_BACK);
  const steps = await readFrom(rpc, id, from);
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

function planOf({ server, conversation, id, steps, notes, next }: Aftermath): Sighting {
  const paths = notes
    .flatMap((note) => ("plan" in note && note.plan.length > 0 ? [note.plan] : []))
    .at(-1);
  if (!paths) return ended(SUPERSEDED);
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

function reviewOf({ server, conversation, id, steps, from, notes, next }: Aftermath): Sighting {
  if (next) return ended(SUPERSEDED);
  const { folders } = conversation;
  const edits = shownOf(steps, folders);
  if (edits.length === 0) return ended(endingOfReview(notes, folders));

  const { editor } = server;
  const { files, diff, hunks, whole } = diffOf(edits, folders);
  const ask: Ask = {
    kind: "review",
    action: "write",
    subject: "",
    changes: { files, diff },
    note: whole ? undefined : "Some changes cannot be shown here, so review them at the desk.",
    folder: server.folder,
    choices: editor && whole ? [YES, NO] : [],
  };
  return {
    kind: "waiting",
    wait: { ...conversation.source, wait: id, ask },
    answer: async ({ choice }) =>
      editor
        ? settleEdits({ server, conversation, editor, hunks, from }, choice === YES.id)
        : { kind: "refused", cause: "declined", detail: "There is no editor." },
  };
}

/** Nothing is pending any more. Each of the turn's files was accepted, or is as it was before. */
function endingOfReview(notes: Note[], folders: string[]): Ending {
  const edits = notes.filter((note) => note.kind === "edit");
  const verdicts = edits
    .filter(({ path }) => pathWithin(folders, path) !== undefined)
    .filter((edit) => edits.find(({ path }) => path === edit.path) === edit)
    .map((edit) => {
      const review = notes.findLast(
        (note) =>
          note.kind === "reviewed" && note.paths.some((path) => isSameFile(path, edit.path)),
      );
      return review?.kind === "reviewed" && review.accepted && !isUndone(edit);
    });
  if (verdicts.length === 0) return SUPERSEDED;
  const mixed = new Set(verdicts).size > 1;
  return { kind: "recorded", answer: mixed ? "other" : verdicts[0] ? "allow_once" : "deny" };
}

/** A file outside the conversation's folders is never read, as nobody has enabled its folder. */
function shownOf(steps: Page, folders: string[]): Edit[] {
  return pendingEdits(steps).filter(({ path }) => pathWithin(folders, path) !== undefined);
}

function ended(ending: Ending): Sighting {
  return { kind: "ended", ending };
}
