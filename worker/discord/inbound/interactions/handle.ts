// The one entry for slash commands, buttons, menus and forms. It finds the handler, checks the right
// that the handler needs, and runs it. No handler calls Discord, which allows only 3 s for a reply.
import { messageOf } from "../../../../protocol/parse.ts";
import type { Need } from "../../../core/policy/access.ts";
import { log } from "../../../log.ts";
import { decodeControl, type Control } from "../../render/custom-id.ts";
import { COMMAND_HANDLERS } from "../slash-commands.ts";
import { CARD_CONTROLS } from "./cards.ts";
import { CHANGE_CONTROLS } from "./changes.ts";
import { deferIfSlow } from "./deferred.ts";
import { FORGET_CONTROL } from "./forget.ts";
import type { ControlHandler, SlashCommand } from "./handler.ts";
import { TYPE, type Interaction } from "./interaction.ts";
import { PROMPT_CONTROLS } from "./prompts.ts";
import { privately, suggestions, type InteractionReply } from "./replies.ts";
import { VOICE_CONTROLS } from "./voice-notes.ts";

const CONTROL_HANDLERS: Record<Control["verb"], ControlHandler> = {
  ...CARD_CONTROLS,
  ...PROMPT_CONTROLS,
  ...CHANGE_CONTROLS,
  ...VOICE_CONTROLS,
  forget: FORGET_CONTROL,
};

const REFUSAL: Record<Need, string> = {
  owner: "Only this relay's owners can do that, in its server.",
  approve: "Only this relay's owners can do that, and those whom they let approve in this project.",
  prompt: "Only this relay's owners can do that, and those whom they let prompt in this channel.",
  both: "Only this relay's owners can do that, and those whom they let both prompt and approve here.",
  member: "Only this relay's owners can do that, and those whom they gave access to this channel.",
};

interface Route {
  need: Need;
  /** A control names its project. Otherwise the right is checked in the channel's project. */
  project?: string;
  mayDefer?: boolean;
  run(): InteractionReply | Promise<InteractionReply>;
}

export function handleInteraction(interaction: Interaction): Promise<InteractionReply> {
  const route = routeOf(interaction);
  const reply = replyFor(interaction, route);
  return route.mayDefer ? deferIfSlow(reply) : reply;
}

async function replyFor(interaction: Interaction, route: Route): Promise<InteractionReply> {
  const { type, id } = interaction.payload;
  const refuse = (text: string): InteractionReply =>
    type === TYPE.autocomplete ? suggestions([]) : privately(text);
  try {
    return (await mayAct(interaction, route)) ? await route.run() : refuse(REFUSAL[route.need]);
  } catch (error) {
    log("interaction_failed", { interaction: id, error: messageOf(error) });
    return refuse("The relay failed while handling that. Check the result, then try again.");
  }
}

/** The one access check. It denies by default, and wakes no object for an owner. */
async function mayAct(interaction: Interaction, { need, project }: Route): Promise<boolean> {
  const { payload, settings, objects, requester } = interaction;
  if (!payload.member || payload.application_id !== settings.DISCORD_APPLICATION_ID) return false;
  if (payload.guild_id !== settings.DISCORD_GUILD_ID) return false;
  if (settings.OWNER_IDS.includes(requester.user)) return true;
  const id = need === "owner" ? undefined : (project ?? (await interaction.projectId()));
  return id ? objects.project(id).policy.permits(requester, need) : false;
}

function routeOf(interaction: Interaction): Route {
  const { payload, objects, values } = interaction;
  const { data } = payload;
  const control = "custom_id" in data && decodeControl(data.custom_id, values?.[0]);
  if (control) {
    const { run, ...handler } = CONTROL_HANDLERS[control.verb];
    const { project } = control;
    return { ...handler, project, run: () => run(interaction, objects.project(project), control) };
  }
  const command = COMMAND_HANDLERS.find(({ name }) => name === interaction.command);
  const need = command?.need ?? "owner";
  if (payload.type === TYPE.autocomplete) return { need, run: () => suggest(interaction, command) };
  const mayDefer = command?.mayDefer;
  const unknown =
    "custom_id" in data
      ? "The relay does not know that control. Nothing was done."
      : "The relay does not know that command. Run `npm run register` again.";
  return {
    need,
    mayDefer: typeof mayDefer === "function" ? mayDefer(interaction) : mayDefer,
    run: () => command?.run(interaction) ?? privately(unknown),
  };
}

async function suggest(
  interaction: Interaction,
  command?: SlashCommand,
): Promise<InteractionReply> {
  const option = interaction.options.find(({ focused }) => focused)?.name ?? "";
  const typed = interaction.option(option)?.toLowerCase() ?? "";
  return suggestions((await command?.suggest?.[option]?.(interaction, typed)) ?? []);
}
