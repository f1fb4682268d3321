import type { RESTPutAPIApplicationGuildCommandsJSONBody } from "discord-api-types/v10";

export const COMMANDS = [
  { name: "pair", description: "Get a link that pairs a computer with this relay" },
  { name: "machines", description: "List the paired computers, or revoke one" },
  { name: "status", description: "See what is connected, and what needs fixing" },
  { name: "pending", description: "List the requests that wait for an answer" },
  { name: "help", description: "How Gravity Relay works" },
] as const satisfies RESTPutAPIApplicationGuildCommandsJSONBody;

export type CommandName = (typeof COMMANDS)[number]["name"];
