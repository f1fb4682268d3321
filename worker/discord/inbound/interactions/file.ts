import { LIMITS } from "../../../../protocol/limits.ts";
import { whyNot } from "./changes.ts";
import { inThread, textOption, type SlashCommand } from "./handler.ts";
import { privately } from "./replies.ts";

export const FILE_COMMAND: SlashCommand = {
  name: "file",
  description: "Post a file from the workspace",
  options: [
    textOption("path", "Its path, or any part of its name to search", {
      required: true,
      autocomplete: true,
      max_length: LIMITS.fieldChars,
    }),
  ],
  // Whoever may prompt can have the agent read any file. The right to approve shows only what cards do.
  need: "prompt",
  mayDefer: true,
  run: inThread(async (interaction, project, conversation) => {
    const path = interaction.option("path") ?? "";
    const result = await project.files.post(conversation, path, interaction.requester.source);
    return privately(
      result.kind === "posted" ? "The file follows in the thread." : `No file: ${whyNot(result)}`,
    );
  }),
  suggest: {
    async path(interaction, typed) {
      const { thread } = interaction;
      const project = thread && (await interaction.project());
      const paths = project ? await project.files.suggest({ thread }, typed) : [];
      return paths.map((path) => ({ name: path, value: path }));
    },
  },
};
