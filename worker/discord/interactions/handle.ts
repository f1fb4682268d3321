import { messageOf } from "../../../protocol/parse.ts";
import { log } from "../../log.ts";
import type { Settings } from "../../settings.ts";
import { COMMANDS, type CommandName } from "../commands.ts";
import { decodePress, encodePress, REVOKE_MENU, type Press } from "../custom-id.ts";
import { stateLine } from "../state-line.ts";
import { help } from "./help.ts";
import { listMachines, pair, revokeMachine } from "./machines.ts";
import { ACKNOWLEDGE, privately, reasonForm, type Reply } from "./replies.ts";
import { TYPE, type Act, type Context } from "./schema.ts";
import { pending, status } from "./status.ts";

const HANDLERS: Record<CommandName, (act: Act, context: Context) => Reply | Promise<Reply>> = {
  pair,
  machines: listMachines,
  status,
  pending,
  help,
};

/** The one door for commands, clicks, menus and forms. Nothing behind it calls Discord. */
export async function handleInteraction(act: Act, context: Context): Promise<Reply> {
  const user = ownerOf(act, context.settings);
  if (user === undefined) return privately("Only this relay's owners can use it, in its server.");
  try {
    return await route(act, user, context);
  } catch (error) {
    log("interaction_failed", { interaction: act.id, error: messageOf(error) });
    return privately("The relay failed while handling that. Check the result, then try again.");
  }
}

function ownerOf(act: Act, settings: Settings): string | undefined {
  const here =
    act.application_id === settings.DISCORD_APPLICATION_ID &&
    act.guild_id === settings.DISCORD_GUILD_ID;
  return here ? settings.OWNER_IDS.find((id) => id === act.member?.user.id) : undefined;
}

function route(act: Act, user: string, context: Context): Reply | Promise<Reply> {
  if (act.type === TYPE.command) {
    const command = COMMANDS.find(({ name }) => name === act.data.name);
    if (command) return HANDLERS[command.name](act, context);
    return privately("The relay does not know that command. Run `npm run register` again.");
  }
  if (act.type === TYPE.component && act.data.custom_id === REVOKE_MENU) {
    return revokeMachine(act.data.values?.[0] ?? "", context);
  }
  const press = decodePress(act.data.custom_id);
  if (!press) return privately("The relay does not know that control. Nothing was done.");
  return click(act, user, press, context);
}

async function click(act: Act, user: string, press: Press, { env }: Context): Promise<Reply> {
  const typed = act.type === TYPE.form ? act.data.components[0]?.component?.value : undefined;
  const result = await env.PROJECT.getByName(press.project).click({
    interaction: act.id,
    user,
    press,
    reason: typed?.trim() || undefined,
  });
  switch (result.kind) {
    case "taken":
      return ACKNOWLEDGE;
    case "needs_reason":
      return reasonForm(encodePress({ ...press, verb: "choose" }));
    case "unknown":
      return privately("Nothing was done: this request is no longer on record.");
    case "late":
      return privately(
        result.state.name === "open"
          ? "Nothing was done: the card has changed since you saw it. Read it again."
          : `Nothing was done: this request is no longer open.\n${stateLine(result.state)}`,
      );
  }
}
