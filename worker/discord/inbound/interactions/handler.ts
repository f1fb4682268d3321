// What a feature declares for each of its slash commands and controls. `handle.ts` checks `need`
// before it calls `run`, so a handler checks no rights itself.
import type { APIApplicationCommandOption } from "discord-api-types/v10";
import type { Need } from "../../../core/policy/access.ts";
import type { Control } from "../../render/custom-id.ts";
import type { RemoteProject } from "../objects.ts";
import type { Interaction } from "./interaction.ts";
import { privately, type InteractionReply, type Suggestion } from "./replies.ts";

type Handler<Given extends unknown[] = []> = (
  interaction: Interaction,
  ...given: Given
) => InteractionReply | Promise<InteractionReply>;

type TextOption = Extract<APIApplicationCommandOption, { type: typeof OPTION.text }>;
type TextSettings = Pick<TextOption, "required" | "autocomplete" | "max_length">;

export interface SlashCommand {
  name: string;
  description: string;
  options?: APIApplicationCommandOption[];
  need: Need;
  /** Its reply may take longer than Discord waits, and is then deferred. It cannot open a form. */
  mayDefer?: boolean | ((interaction: Interaction) => boolean);
  /** Also runs for the command's own menus, forms and page buttons, which carry no options. */
  run: Handler;
  /** For each option with `autocomplete`. `typed` is the text so far, in lower case. */
  suggest?: Record<string, (interaction: Interaction, typed: string) => Promise<Suggestion[]>>;
}

/** Handles one verb of `Control`. It is given the project that the control names. */
export interface ControlHandler {
  need: Need;
  mayDefer?: boolean;
  run: Handler<[project: RemoteProject, control: Control]>;
}

/** Discord's types of option. */
export const OPTION = {
  subcommand: 1,
  text: 3,
  integer: 4,
  boolean: 5,
  user: 6,
  role: 8,
  file: 11,
} as const;

export function textOption(name: string, description: string, more?: TextSettings): TextOption {
  return { type: OPTION.text, name, description, ...more };
}

export function oneOf(name: string, description: string, values: string[]): TextOption {
  const choices = values.map((value) => ({ name: value, value }));
  return { type: OPTION.text, name, description, choices };
}

/** For a command that needs a project. There is no default one. */
export function inProject(run: Handler<[project: RemoteProject]>): Handler {
  return async (interaction) => {
    const project = await interaction.project();
    if (project) return run(interaction, project);
    return privately("Run this in a project's channel, or in one of its threads.");
  };
}

/** For a command that needs a conversation. */
export function inThread(
  run: Handler<[project: RemoteProject, conversation: { thread: string }]>,
  elsewhere: Handler = () => privately("Run this in a conversation's thread."),
): Handler {
  return async (interaction) => {
    const { thread } = interaction;
    const project = thread && (await interaction.project());
    return project ? run(interaction, project, { thread }) : elsewhere(interaction);
  };
}
