// A conversation's mode, and its agent's own commands.
import { Mode } from "../../../../protocol/agent-controls.ts";
import { promptFrom } from "../../../core/commands/store.ts";
import { code, plain } from "../../render/markdown.ts";
import { resultText } from "../../render/prompt-result.ts";
import type { RemoteProject } from "../objects.ts";
import { inThread, oneOf, textOption, type SlashCommand } from "./handler.ts";
import type { Interaction } from "./interaction.ts";
import { privately, type InteractionReply, type Suggestion } from "./replies.ts";

const DOING: Record<Mode, string> = {
  plan: "**plan** mode, until you approve a plan or choose `default`",
  default: "**default** mode, where it asks before it acts",
};

export const AGENT_CONTROL_COMMANDS: SlashCommand[] = [
  {
    name: "command",
    description: "Run one of the agent's own commands",
    options: [
      textOption("name", "The command", { required: true, autocomplete: true }),
      textOption("text", "What follows its name"),
    ],
    need: "both",
    run: inThread(runCommand),
    suggest: { name: suggestCommands },
  },
  {
    name: "mode",
    description: "Make the agent plan first, or stop planning",
    options: [oneOf("mode", "The mode to use", Mode.options)],
    // Leaving plan mode does what approving a plan does.
    need: "approve",
    run: inThread(chooseMode),
  },
];

async function runCommand(
  interaction: Interaction,
  project: RemoteProject,
  conversation: { thread: string },
): Promise<InteractionReply> {
  const name = interaction.option("name")?.replace(/^\//, "");
  if (!name) return privately("Nothing was sent: the name was blank.");
  const text = `/${name} ${interaction.option("text") ?? ""}`.trim();
  const prompt = promptFrom(interaction.requester, text);
  const result = await project.prompts.send(conversation, { ...prompt, commandUse: "required" });
  return privately(resultText(result));
}

async function suggestCommands(interaction: Interaction, typed: string): Promise<Suggestion[]> {
  const { thread } = interaction;
  const found = thread
    ? await (await interaction.project())?.queries.controls({ thread })
    : undefined;
  const wanted = typed.replace(/^\//, "");
  const placeIn = (name: string): number => name.toLowerCase().indexOf(wanted);
  return (found?.controls?.commands ?? [])
    .filter(({ name }) => placeIn(name) >= 0)
    .sort((a, b) => placeIn(a.name) - placeIn(b.name) || a.name.localeCompare(b.name))
    .map(({ name, description }) => ({
      name: plain(description ? `${name}: ${description}` : name, 100),
      value: name,
    }));
}

async function chooseMode(
  interaction: Interaction,
  project: RemoteProject,
  conversation: { thread: string },
): Promise<InteractionReply> {
  const wanted = Mode.safeParse(interaction.option("mode")).data;
  const { controls, chosen, problem = "" } = await project.queries.controls(conversation);
  if (!controls) return privately(`Nothing was changed: ${code(problem, 400)}`);
  if (wanted) {
    // Where no mode can be set, this drops an earlier choice, which would fail every prompt.
    const mode = controls.mode && wanted;
    const { source } = interaction.requester;
    const refused = await project.conversations.choose(conversation, source, { mode });
    if (refused) return privately(resultText(refused));
  }
  if (!controls.mode) {
    return privately(
      "This conversation's mode can be changed only at the desk, if its agent has any.",
    );
  }
  const next = wanted ?? chosen;
  return privately(
    next
      ? `From the next prompt here, the agent is in ${DOING[next]}.`
      : `The agent is in ${DOING[controls.mode]}.`,
  );
}
