import { textAt, type JsonObject } from "./json.ts";
import type { Era, Switches } from "./switches.ts";

const POLICY_PREFIX = "CASCADE_COMMANDS_AUTO_EXECUTION_";
export const POLICIES = ["OFF", "AUTO", "EAGER"].map((name) => POLICY_PREFIX + name);
export const APPROVED = "ARTIFACT_APPROVAL_STATUS_APPROVED";
export const REQUESTED_CHANGES = "ARTIFACT_APPROVAL_STATUS_REQUESTED_CHANGES";

type PolicyName = "OFF" | "AUTO" | "EAGER";
export type Policy = PolicyName | `${typeof POLICY_PREFIX}${PolicyName}`;

/** What a user sent. Enums have their full names. */
export interface Message {
  /** The items' texts, joined with nothing between them. */
  text: string;
  items: JsonObject[];
  media: JsonObject[];
  artifactComments: JsonObject[];
  model: string | undefined;
  policy: string | undefined;
}

/** A message with the settings that it came with. */
export interface Input {
  message: Message;
  userConfig: JsonObject;
}

export interface DeskSettings {
  model?: string;
  policy?: Policy;
}

export function textOf(items: JsonObject[]): string {
  return items.map((item) => textAt(item, "text")).join("");
}

/** What the editor's own panel sends. */
export function deskInput(
  era: Era,
  text: string,
  settings: { model?: string; policy?: string },
  artifactComments: JsonObject[] = [],
): Input {
  const { model } = settings;
  const policy = POLICY_PREFIX + (settings.policy ?? "OFF").replace(POLICY_PREFIX, "");
  const plannerConfig = {
    conversational: {},
    toolConfig: {
      runCommand: { autoCommandConfig: { autoExecutionPolicy: policy } },
      notifyUser: { artifactReviewMode: "ARTIFACT_REVIEW_MODE_ALWAYS" },
    },
    ...(era === "A" ? { requestedModel: { model } } : { planModel: model }),
  };
  const items = text ? [{ text }] : [];
  return {
    message: { text, items, media: [], artifactComments, model, policy },
    userConfig: { plannerConfig },
  };
}

export function userInput({ message, userConfig }: Input, switches: Switches): JsonObject {
  const { text, items, media } = message;
  const artifactComments = switches.recordsArtifactComments ? message.artifactComments : [];
  return { userInput: { items, userResponse: text, media, artifactComments, userConfig } };
}
