import type { Model } from "../../../../protocol/conversation.ts";
import { withAgent } from "../../../core/machines/targets.ts";
import { code, codeInBold, lines, plain } from "../../render/markdown.ts";
import { resultText } from "../../render/prompt-result.ts";
import { quotaRow, usageRows } from "../../render/usage.ts";
import { targetsAt } from "./all-projects.ts";
import { textOption, type SlashCommand } from "./handler.ts";
import type { Interaction } from "./interaction.ts";
import { paged } from "./pages.ts";
import { privately, type InteractionReply, type Suggestion } from "./replies.ts";

type Listing = { models: Model[]; machine: string } | { refusal: InteractionReply };

export const MODEL_OPTION = textOption("model", "The model to use", { autocomplete: true });

export const MODEL_COMMANDS: SlashCommand[] = [
  {
    name: "model",
    description: "List the models, or choose one for this thread",
    options: [MODEL_OPTION],
    need: "prompt",
    run: chooseModel,
    suggest: { model: suggestModels },
  },
  {
    name: "usage",
    description: "See the context used, the cost and the quota that is left",
    need: "prompt",
    run: showUsage,
  },
];

async function chooseModel(interaction: Interaction): Promise<InteractionReply> {
  const listing = await listModels(interaction);
  if ("refusal" in listing) return listing.refusal;
  const wanted = interaction.option("model")?.toLowerCase();
  const chosen = listing.models.find(({ id, label }) =>
    [id, label].some((name) => name.toLowerCase() === wanted),
  );
  if (!chosen) {
    const head =
      wanted === undefined
        ? `**Models on ${codeInBold(listing.machine)}**`
        : "The agent has no such model. It has:";
    const rows = listing.models.map(({ label }) => `- ${code(label)}`);
    return paged(interaction, [head], rows);
  }

  const { thread, requester } = interaction;
  const project = await interaction.project();
  if (!project || thread === undefined) {
    return privately("Run this in a conversation's thread, or give `/new` a model.");
  }
  const model = chosen.id;
  const refused = await project.conversations.choose({ thread }, requester.source, { model });
  if (refused) return privately(resultText(refused));
  return privately(`Your next prompt here switches this conversation to ${code(chosen.label)}.`);
}

async function showUsage(interaction: Interaction): Promise<InteractionReply> {
  const { thread } = interaction;
  const project = await interaction.project();
  const usage = thread === undefined ? undefined : await project?.conversations.usage({ thread });
  const reported = usage ? usageRows(usage) : [];
  if (reported.length > 0) {
    return privately(lines("**This conversation**, as the agent last reported it", ...reported));
  }
  const listing = await listModels(interaction);
  if ("refusal" in listing) return listing.refusal;
  if (listing.models.every(({ remaining, resetsAt }) => (remaining ?? resetsAt) === undefined)) {
    return privately("The agent does not say how much quota is left.");
  }
  const rows = listing.models.map((model) => quotaRow(model, "not given, which may mean none"));
  return paged(interaction, [`**Quota on ${codeInBold(listing.machine)}**`], rows);
}

export async function suggestModels(
  interaction: Interaction,
  typed: string,
): Promise<Suggestion[]> {
  const listing = await listModels(interaction);
  return ("models" in listing ? listing.models : [])
    .filter(({ label }) => label.toLowerCase().includes(typed))
    .map(({ id, label }) => ({ name: plain(label, 100), value: id }));
}

async function listModels(interaction: Interaction): Promise<Listing> {
  const agent = interaction.option("agent");
  // `/new` is about the conversation to come, not the thread that it is typed in.
  const thread = interaction.command === "new" ? undefined : interaction.thread;
  let project = await interaction.project();
  if (!project) {
    const target = withAgent(await targetsAt(interaction), agent).find(({ online }) => online);
    project = target && interaction.objects.project(target.project);
  }
  const { models, machine = "", problem } = (await project?.queries.models(thread, agent)) ?? {};
  if (models) return { models, machine };
  const why = code(problem ?? "No machine is online.", 400);
  return { refusal: privately(`No models to show: ${why}`) };
}
