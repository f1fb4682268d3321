// Reading what an agent changed, taking it back, and shipping it.
import { CheckoutAction, DiffScope } from "../../../../protocol/changes.ts";
import { DIFF_PAGE_PATH } from "../../../../protocol/diff-page.ts";
import { LIMITS } from "../../../../protocol/limits.ts";
import { sign } from "../../../../protocol/signing.ts";
import { head } from "../../../../protocol/text.ts";
import type { ActionResult } from "../../../core/changes/actions.ts";
import type { MissingDiff, Unavailable } from "../../../core/changes/diffs.ts";
import type { DiffChoice } from "../../../core/conversations/diff-links.ts";
import type { ConversationAddress } from "../../../core/conversations/conversations.ts";
import { caveatLines } from "../../render/changes.ts";
import { encodeControl } from "../../render/custom-id.ts";
import { code, duration, lines } from "../../render/markdown.ts";
import { renderDiff } from "../../render/review.ts";
import { inThread, oneOf, textOption, type ControlHandler, type SlashCommand } from "./handler.ts";
import type { Interaction } from "./interaction.ts";
import { acknowledge, form, privately, type InteractionReply } from "./replies.ts";

const WHY_NOT: Record<Exclude<ActionResult["kind"], "taken" | "problem">, string> = {
  ended: "this thread's conversation is no longer on record.",
  folder_gone:
    "this conversation's folder is off or in another project, or its machine was revoked.",
  not_started: "this conversation has not started yet.",
  old_turn: `only the last ${LIMITS.turnsWithButtons} turns that changed files keep their buttons.`,
  offline: "the machine or its agent is offline.",
  unknown: "that is no longer on record.",
  not_open: "that question is no longer open. Its card shows what came of it.",
  reworded: "the message has changed since you saw it. Read the card again.",
  turn_running: "the agent is working. Wait for its turn to end, or `/stop` it.",
  action_running: "another action is under way in this conversation.",
  queue_full: `${LIMITS.queuedPrompts} prompts are queued already.`,
};

const NO_EDITS: Record<DiffScope, string> = {
  turn: "There are no edits to show.",
  conversation: "There are no edits to show from this conversation.",
  uncommitted: "There are no edits to show: everything is committed.",
  branch: "There are no edits to show: the branch has none beyond its base.",
};

const COMMIT_FORM = { title: "Edit the message", label: "Commit message" };
const PULL_REQUEST_FORM = { title: "Edit the title", label: "Title, then any description" };

export const CHANGE_COMMANDS: SlashCommand[] = [
  {
    name: "diff",
    description: "Show what changed",
    options: [oneOf("scope", "By default, the latest turn", DiffScope.options)],
    need: "member",
    mayDefer: true,
    run: inThread(async (interaction, project, conversation) => {
      const scope = DiffScope.catch("turn").parse(interaction.option("scope"));
      const result = await project.diffs.post(conversation, scope, interaction.requester.source);
      if (result.kind !== "posted") return noDiff(result);
      const place = { project: (await interaction.projectId()) ?? "", conversation };
      return withPageLink(interaction, place, { scope }, "The diff is in the thread.");
    }),
  },
  actionCommand("undo", "Take back the latest turn's edits"),
  actionCommand("redo", "Bring back what was undone"),
  {
    ...actionCommand("commit", "Commit this conversation's files"),
    options: [textOption("message", "The commit message", { max_length: LIMITS.promptChars })],
  },
  actionCommand("merge", "Merge this branch into its base"),
  actionCommand("pr", "Push this branch, and open a pull request"),
];

export const CHANGE_CONTROLS = {
  diff: {
    need: "member",
    mayDefer: true,
    async run(interaction, project, control) {
      const conversation = { conversation: control.target };
      const result = await project.diffs.summarize(conversation, control.choice);
      if (result.kind !== "diff") return noDiff(result);
      const { scope, turn } = result.diff;
      const { text } = renderDiff(result.diff, false);
      return withPageLink(interaction, { ...control, conversation }, { scope, turn }, text);
    },
  },
  undo: onTurn("undo"),
  commit: onTurn("commit"),
  next: {
    need: "approve",
    mayDefer: true,
    async run(interaction, project, { target, choice }) {
      const kind = CheckoutAction.safeParse(choice).data;
      if (!kind) return reply(interaction, { kind: "unknown" });
      return reply(
        interaction,
        await project.actions.proposeAfter(target, kind, interaction.requester),
      );
    },
  },
  run: {
    need: "approve",
    run: async (interaction, project, { target, revision }) =>
      reply(interaction, await project.actions.confirm(target, revision, interaction.requester)),
  },
  dismiss: {
    need: "approve",
    run: async (interaction, project, { target }) =>
      reply(interaction, await project.actions.cancel(target, interaction.requester)),
  },
  reword: {
    need: "approve",
    async run(interaction, project, control) {
      const { isForm, formText, requester } = interaction;
      if (formText !== undefined) {
        const message = head(formText, LIMITS.fieldChars);
        return reply(interaction, await project.actions.reword(control.target, message, requester));
      }
      if (isForm) return privately("Nothing was done: the form was blank.");
      const current = await project.actions.messageToEdit(control.target);
      if (!current) return reply(interaction, { kind: "not_open" });
      return form(encodeControl(control), {
        ...(current.kind === "pr" ? PULL_REQUEST_FORM : COMMIT_FORM),
        maxChars: LIMITS.promptChars,
        value: head(current.message, LIMITS.promptChars),
      });
    },
  },
  resolve: {
    need: "prompt",
    run: async (interaction, project, { target }) =>
      reply(interaction, await project.actions.handOver(target, interaction.requester)),
  },
} satisfies Record<string, ControlHandler>;

function actionCommand(kind: CheckoutAction, description: string): SlashCommand {
  const run = inThread(async (interaction, project, conversation) => {
    const wanted = { kind, message: interaction.option("message") };
    return reply(
      interaction,
      await project.actions.propose(conversation, wanted, interaction.requester),
    );
  });
  return { name: kind, description, need: "approve", mayDefer: true, run };
}

function onTurn(kind: CheckoutAction): ControlHandler {
  return {
    need: "approve",
    mayDefer: true,
    async run(interaction, project, { target, choice }) {
      const { requester } = interaction;
      return reply(
        interaction,
        await project.actions.proposeForTurn(target, kind, choice, requester),
      );
    },
  };
}

function reply(interaction: Interaction, result: ActionResult): InteractionReply {
  if (result.kind === "taken") return acknowledge(interaction, "-# Its card is in the thread.");
  return privately(`Nothing was done: ${whyNot(result)}`);
}

function noDiff(result: MissingDiff): InteractionReply {
  if (result.kind === "empty") {
    return privately(lines(NO_EDITS[result.scope], caveatLines(result.caveats)));
  }
  return privately(`No diff: ${whyNot(result)}`);
}

export function whyNot(result: Unavailable | { kind: keyof typeof WHY_NOT }): string {
  return result.kind === "problem" ? code(result.problem, 410) : WHY_NOT[result.kind];
}

/** For an ephemeral reply to someone whose access has been checked. */
async function withPageLink(
  { objects, requester, settings, origin }: Interaction,
  { project, conversation }: { project: string; conversation: ConversationAddress },
  choice: DiffChoice,
  text: string,
): Promise<InteractionReply> {
  const link = await objects.project(project).diffLinks.create(conversation, choice, requester);
  if (!link) return privately(text);
  const { id, expiresAt } = link;
  const token = await sign(settings.RELAY_SECRET, "diff", [project, id, expiresAt].join("-"));
  // A browser sends no fragment, so the token reaches no log of addresses, and no link preview.
  const url = `${origin}${DIFF_PAGE_PATH}#${token}`;
  const note = `-# The link is private, and lasts ${duration(LIMITS.diffLinkMs)}.`;
  return privately(lines(text, note), { link: { label: "Open the diff", url } });
}
