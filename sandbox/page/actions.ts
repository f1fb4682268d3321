import type { Discord, InteractionResult, MessageSnapshot } from "../discord/index.ts";
import type { ActionOutcome, PageAction } from "./contract.ts";
import { commandViews, formView, optionValues } from "./fields.ts";
import { ownersMessages } from "./state.ts";

const MAX_OPEN_FORMS = 20;

/** Does what the page asks for, as the owner. */
export class Actions {
  readonly #openForms = new Map<string, InteractionResult>();

  constructor(private readonly discord: Discord) {}

  async perform(action: PageAction): Promise<ActionOutcome> {
    let result: InteractionResult;
    try {
      result = await this.#interact(action);
    } catch (error) {
      return { failure: error instanceof Error ? error.message : String(error) };
    }
    const { interactionId, failure, modal } = result;
    if (action.kind === "submit" && failure === undefined) this.#openForms.delete(action.formId);
    if (!modal) return { failure };

    this.#openForms.set(interactionId, result);
    for (const id of [...this.#openForms.keys()].slice(0, -MAX_OPEN_FORMS)) {
      this.#openForms.delete(id);
    }
    return { form: formView(interactionId, modal) };
  }

  #interact(action: PageAction): Promise<InteractionResult> {
    const { discord } = this;
    switch (action.kind) {
      case "click": {
        // The browser names the custom_id that it showed. Going by label instead could press the
        // button of a newer revision, which the user has not seen.
        const { customId } = action;
        const message = this.#message(action.messageId);
        const button = message.components
          .flatMap((row) => row.components)
          .find((control) => "custom_id" in control && control.custom_id === customId);
        if (button?.type !== 2) throw new Error("That button is no longer on the message");
        return discord.click(message, button.label ?? button.emoji?.name ?? "", { customId });
      }
      case "select": {
        const { messageId, values, customId } = action;
        return discord.select(this.#message(messageId), values, { customId });
      }
      case "command": {
        const { name, channelId, values } = action;
        const command = commandViews(discord.commands()).find((it) => it.name === name);
        if (!command) throw new Error(`The command /${name} is not registered`);
        if (!discord.canView(discord.owner.id, channelId)) throw new Error("No such channel");
        return discord.command(name, { channelId, options: optionValues(command, values) });
      }
      case "submit": {
        const opened = this.#openForms.get(action.formId);
        if (!opened) throw new Error("That form is no longer open");
        return discord.submit(opened, action.values);
      }
    }
  }

  #message(id: string): MessageSnapshot {
    const message = ownersMessages(this.discord).find((it) => it.id === id);
    if (!message) throw new Error("The message no longer exists");
    return message;
  }
}
