import type { RESTPutAPIApplicationGuildCommandsJSONBody } from "discord-api-types/v10";

const prompt = { type: 3, name: "prompt", description: "What the agent should do" } as const;
const file = { type: 11, name: "file", description: "An image or a text file" } as const;
const model = {
  type: 3,
  name: "model",
  description: "The model to use",
  autocomplete: true,
} as const;
const agent = {
  type: 3,
  name: "agent",
  description: "The agent to use",
  autocomplete: true,
} as const;

export const COMMANDS = [
  {
    name: "ask",
    description: "Give this thread's agent its next task",
    options: [{ ...prompt, required: true }, file],
  },
  { name: "new", description: "Start a conversation", options: [prompt, agent, model, file] },
  { name: "stop", description: "Stop this thread's turn, and cancel what is queued" },
  { name: "diff", description: "Show the latest edits in this thread's conversation" },
  {
    name: "model",
    description: "List the models, or choose one for this thread",
    options: [model],
  },
  { name: "usage", description: "See the quota that is left, and when it resets" },
  { name: "away", description: "Post everything at once" },
  { name: "back", description: "Keep work at the desk out of Discord, unless it gets stuck" },
  { name: "pending", description: "List the requests that wait for an answer" },
  { name: "status", description: "See what is connected, and what needs fixing" },
  { name: "pair", description: "Get a link that pairs a computer with this relay" },
  { name: "machines", description: "List the paired computers, or revoke one" },
  { name: "help", description: "How Gravity Relay works" },
] as const satisfies RESTPutAPIApplicationGuildCommandsJSONBody;

export type CommandName = (typeof COMMANDS)[number]["name"];
