import type { Offer } from "../../project/from-people.ts";
import { code, list, plain } from "../markdown.ts";
import { NO_WORKSPACE } from "../render/offer.ts";
import { privately, suggestions, type Reply } from "./replies.ts";
import { optionOf, type Act, type Context } from "./schema.ts";
import { offersAt } from "./survey.ts";

export async function suggestAgents(act: Act, { env }: Context): Promise<Reply> {
  const typed = optionOf(act, "agent")?.toLowerCase() ?? "";
  const matching = agentsIn(await offersAt(act, env)).filter(([id, name]) =>
    `${id} ${name.toLowerCase()}`.includes(typed),
  );
  return suggestions(matching.map(([id, name]) => ({ name: plain(name, 100), value: id })));
}

export function noSuchAgent(agent: string, offers: Offer[]): Reply {
  if (offers.length === 0) return privately(NO_WORKSPACE);
  return privately(
    list([
      `Nothing was sent: no workspace here has the agent ${code(agent)}. \`gravity-relay agents\` on a machine says how to install one. There are:`,
      ...agentsIn(offers).map(([id, name]) => `- ${code(id)} (${code(name)})`),
    ]),
  );
}

function agentsIn(offers: Offer[]): [id: string, name: string][] {
  return [...new Map(offers.map(({ ref, agentName }) => [ref.agent, agentName]))];
}
