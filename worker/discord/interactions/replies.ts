import type {
  APIInteractionResponse,
  APIInteractionResponseCallbackData,
} from "discord-api-types/v10";
import { LIMITS } from "../../../protocol/limits.ts";
import { FLAG } from "../message.ts";

export type Reply = APIInteractionResponse;
export type Components = NonNullable<APIInteractionResponseCallbackData["components"]>;

const NO_PINGS = { parse: [] };

/** Changes nothing: the outbox is a card's one writer, and an inline edit would race with it. */
export const ACKNOWLEDGE: Reply = { type: 6 };

export function privately(content: string, components: Components = []): Reply {
  const flags = FLAG.ephemeral | FLAG.noPreviews;
  return { type: 4, data: { content, components, flags, allowed_mentions: NO_PINGS } };
}

/** Rewrites the private message whose menu was used. */
export function inPlace(content: string, components: Components): Reply {
  return { type: 7, data: { content, components, allowed_mentions: NO_PINGS } };
}

export function reasonForm(customId: string): Reply {
  const component = {
    type: 4,
    custom_id: "reason",
    style: 2,
    max_length: LIMITS.reasonChars,
    placeholder: "Run only the unit tests.",
  };
  return {
    type: 9,
    data: {
      custom_id: customId,
      title: "Deny with reason",
      components: [{ type: 18, label: "What should the agent do instead?", component }],
    },
  };
}
