import { COMMANDS } from "../commands.ts";
import { privately, type Reply } from "./replies.ts";

export function help(): Reply {
  return privately(
    [
      "**Gravity Relay** brings your coding agent's permission prompts here, and carries your answer back.",
      "1. Run `/pair`, and paste the line on the computer where the agent runs.",
      "2. Enable a folder there: say yes in the editor, or run `gravity-relay connect <folder>`.",
      "3. When the agent asks, a card pings you in that project's private channel.",
      "",
      ...COMMANDS.map(({ name, description }) => `\`/${name}\` ${description}`),
      "-# A card says “Allowed” only once the agent has taken your answer. The prompt at the desk keeps working too.",
    ].join("\n"),
  );
}
