// Talking to an agent: prompts, new conversations and stops.
import { Mode } from "../../../../protocol/agent-controls.ts";
import { LIMITS } from "../../../../protocol/limits.ts";
import { head } from "../../../../protocol/text.ts";
import type { PromptResult, ReceiptVerb } from "../../../core/commands/prompts.ts";
import { promptFrom, type Prompt } from "../../../core/commands/store.ts";
import { withAgent, type ListedTarget } from "../../../core/machines/targets.ts";
import { encodeControl } from "../../render/custom-id.ts";
import { code, plain } from "../../render/markdown.ts";
import { resultText } from "../../render/prompt-result.ts";
import { NO_WORKSPACE, renderTargetPicker } from "../../render/target-picker.ts";
import { targetsAt } from "./all-projects.ts";
import { replyTo } from "./cards.ts";
import {
  destinationOf,
  findFolders,
  FOLDER_OPTION,
  suggestFolders,
  unclearFolder,
} from "./folders.ts";
import {
  inThread,
  oneOf,
  OPTION,
  textOption,
  type ControlHandler,
  type SlashCommand,
} from "./handler.ts";
import { TYPE, type Interaction } from "./interaction.ts";
import { MODEL_OPTION, suggestModels } from "./models.ts";
import { paged } from "./pages.ts";
import { acknowledge, form, privately, type InteractionReply, type Suggestion } from "./replies.ts";

const PROMPT = textOption("prompt", "What the agent should do");
const FILE = { type: OPTION.file, name: "file", description: "Any file, such as a screenshot" };
const AGENT = textOption("agent", "The agent to use", { autocomplete: true });
const WORKTREE = {
  type: OPTION.boolean,
  name: "worktree",
  description: "Give it a checkout and a branch of its own",
};
const MODE = oneOf("mode", "Have it plan before it acts", ["plan"]);
const PROMPT_FORM = { label: "What should the agent do?", maxChars: LIMITS.promptChars };

export const PROMPT_COMMANDS: SlashCommand[] = [
  {
    name: "ask",
    description: "Give this thread's agent its next task",
    options: [{ ...PROMPT, required: true }, FILE],
    need: "prompt",
    run: inThread(async (interaction, project, conversation) => {
      const prompt = promptOf(interaction);
      if (!prompt) return privately("Nothing was sent: the prompt was blank.");
      return replyToPrompt(interaction, await project.prompts.send(conversation, prompt));
    }, startConversation),
  },
  {
    name: "new",
    description: "Start a conversation",
    options: [PROMPT, AGENT, MODEL_OPTION, FILE, WORKTREE, MODE, FOLDER_OPTION],
    need: "prompt",
    // Enabling a repository takes a while. Without a prompt the reply is a form, which cannot wait.
    mayDefer: (interaction) =>
      folderOf(interaction) !== undefined && promptOf(interaction) !== undefined,
    run: startConversation,
    suggest: { agent: suggestAgents, folder: suggestFolders, model: suggestModels },
  },
  {
    name: "stop",
    description: "Stop this thread's turn, and cancel what is queued",
    need: "member",
    run: inThread(async (interaction, project, conversation) =>
      replyToPrompt(interaction, await project.prompts.stop(conversation, interaction.requester)),
    ),
  },
];

export const PROMPT_CONTROLS = {
  reply: {
    need: "prompt",
    run: (_interaction, _project, control) =>
      form(encodeControl({ ...control, verb: "say" }), { title: "Reply", ...PROMPT_FORM }),
  },
  say: {
    need: "prompt",
    async run(interaction, project, { target: conversation }) {
      const prompt = promptOf(interaction);
      if (!prompt) return privately("Nothing was sent: the form was blank.");
      return replyToPrompt(interaction, await project.prompts.send({ conversation }, prompt));
    },
  },
  stop: {
    need: "member",
    async run(interaction, project, { target: conversation, choice: turn }) {
      const result = await project.prompts.stop({ conversation }, interaction.requester, turn);
      return replyToPrompt(interaction, result);
    },
  },
  begin: {
    need: "prompt",
    async run(interaction, project, control) {
      const { objects, requester } = interaction;
      const draft = await objects.directory.claimDraft(control.target, control.project);
      if (!draft) return privately("Nothing was sent: that prompt has been used, or has lapsed.");
      return replyToPrompt(
        interaction,
        await project.prompts.start(control.choice, draft, requester),
      );
    },
  },
  unqueue: { need: "member", run: onReceipt("unqueue") },
  fork: { need: "prompt", run: onReceipt("fork") },
  // Send anyway needs the right to approve, since the prompt may accept edits under review.
  anyway: { need: "approve", run: onReceipt("anyway") },
  meant: { need: "prompt", run: onReceipt("meant") },
  now: {
    need: "prompt",
    async run(interaction, project, control) {
      const { target, choice: turn } = control;
      const kind = await project.prompts.sendNow(target, turn, interaction.requester);
      if (kind === "turn_ended")
        return privately(`${resultText({ kind })} The prompt is still queued.`);
      return replyTo(interaction, control, { kind });
    },
  },
  answer: {
    need: "approve",
    async run(interaction, project, control) {
      const { target, revision: edits } = control;
      const taken = await project.typedPrompts.answerCard(target, edits, interaction.requester);
      return replyTo(interaction, control, { kind: taken ? "taken" : "unknown" });
    },
  },
} satisfies Record<string, ControlHandler>;

function onReceipt(verb: ReceiptVerb): ControlHandler["run"] {
  return async (interaction, project, control) => {
    const taken = await project.prompts.click(control.target, verb, interaction.requester);
    return replyTo(interaction, control, { kind: taken ? "taken" : "unknown" });
  };
}

/** Without a prompt it opens a form. A form has no options, so its state carries four of them. */
async function startConversation(interaction: Interaction): Promise<InteractionReply> {
  const { payload, objects, requester } = interaction;
  // Its only buttons turn the pages of `noSuchAgent`.
  if (payload.type === TYPE.component) {
    return paged(interaction, ["**Agents**"], agentRows(await targetsAt(interaction)));
  }
  const [carriedAgent, carriedWorktree, carriedMode] = interaction.state.split(".");
  const agent = carriedAgent || interaction.option("agent");
  const worktree = carriedWorktree || interaction.option("worktree");
  const mode = Mode.safeParse(carriedMode || interaction.option("mode")).data;
  const prompt = promptOf(interaction, {
    worktree: worktree === undefined ? undefined : worktree === "true",
    mode,
  });
  if (!prompt && interaction.isForm) return privately("Nothing was sent: the form was blank.");
  if (!prompt && interaction.option("model") !== undefined) {
    return privately("Nothing was sent: `model:` needs a `prompt:` in the same command.");
  }
  const askForPrompt = (id = "", key = ""): InteractionReply =>
    form(`new/${id}.${worktree ?? ""}.${mode ?? ""}.${key}`, {
      title: "New conversation",
      ...PROMPT_FORM,
    });
  const folder = folderOf(interaction);
  if (!prompt && folder !== undefined) {
    const found = await findFolders(interaction, folder);
    if (found.length !== 1) return privately(unclearFolder(found));
    // A folder's agents are not known until it is enabled, so this one is checked after the form.
    return askForPrompt(agent && head(agent.replace(/[./]/g, "-"), 40), found[0]?.key);
  }
  if (!prompt && agent === undefined) return askForPrompt();
  const { targets: all, note = "" } = await destinationOf(interaction, folder);
  if (!all) return privately(note);
  const noted = (text: string): string => `${note} ${text}`.trim();
  const targets = withAgent(all, agent);
  const [first] = targets;
  if (!first && agent !== undefined) return noSuchAgent(interaction, agent, all, noted);
  if (!prompt) return askForPrompt(first?.ref.agent);
  if (first && targets.length === 1) {
    const result = await objects.project(first.project).prompts.start(first.id, prompt, requester);
    return privately(noted(resultText(result)));
  }
  await objects.directory.saveDraft(prompt);
  const picker = renderTargetPicker(prompt.source, targets);
  return privately(noted(picker.text), picker);
}

function folderOf(interaction: Interaction): string | undefined {
  return interaction.state.split(".")[3] || interaction.option("folder");
}

function promptOf(
  interaction: Interaction,
  start?: Pick<Prompt, "worktree" | "mode">,
): Prompt | undefined {
  const { data } = interaction.payload;
  const text = interaction.option("prompt") ?? interaction.formText ?? "";
  const files = "resolved" in data ? Object.values(data.resolved.attachments) : [];
  if (text === "" && files.length === 0) return undefined;
  const model = interaction.option("model");
  return { ...promptFrom(interaction.requester, text), files, model, ...start };
}

export function replyToPrompt(interaction: Interaction, result: PromptResult): InteractionReply {
  const done = result.kind === "taken" || result.kind === "started";
  return done ? acknowledge(interaction, resultText(result)) : privately(resultText(result));
}

async function suggestAgents(interaction: Interaction, typed: string): Promise<Suggestion[]> {
  return agentsIn(await targetsAt(interaction))
    .filter(([id, name]) => `${id} ${name.toLowerCase()}`.includes(typed))
    .map(([id, name]) => ({ name: plain(name, 100), value: id }));
}

function noSuchAgent(
  interaction: Interaction,
  agent: string,
  targets: ListedTarget[],
  noted: (text: string) => string,
): InteractionReply {
  if (targets.length === 0) return privately(NO_WORKSPACE);
  const refusal = `Nothing was sent: no workspace here has the agent ${code(agent)}. \`gravity-relay agents\` on a machine says how to install one. There are:`;
  return paged(interaction, [noted(refusal)], agentRows(targets));
}

function agentRows(targets: ListedTarget[]): string[] {
  return agentsIn(targets).map(([id, name]) => `- ${code(id)} (${code(name)})`);
}

function agentsIn(targets: ListedTarget[]): [id: string, name: string][] {
  return [...new Map(targets.map(({ ref, agentName }) => [ref.agent, agentName]))];
}
