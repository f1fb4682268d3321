// The layout of settings and of events that several agents have in common.
import * as z from "zod";
import { parseValue, sortedJson } from "../../../../../protocol/parse.ts";
import type { Choice } from "../../../../../protocol/request.ts";
import type { AgentAnswer } from "../../../adapter.ts";
import { DENY } from "../../content.ts";
import { denialText, type HookSignal, type ToolCall } from "../../hooks/profile.ts";

/** It keeps the fields that only some events have, for the schema of each to read. */
export const CommonEvent = z.looseObject({
  session_id: z.string(),
  transcript_path: z
    .string()
    .nullish()
    .transform((path) => path || undefined),
  hook_event_name: z.string(),
});

export const ToolEvent = z.object({
  tool_name: z.string(),
  tool_input: z.unknown(),
  tool_use_id: z.string().optional(),
});
export type ToolEvent = z.infer<typeof ToolEvent>;

export const ShellInput = z.object({ command: z.string(), description: z.string().nullish() });

export const PERMISSION_CHOICES: Choice[] = [
  { id: "allow", meaning: "allow_once" },
  { ...DENY, takesReason: true },
];

/** The error names the field and never its value, since it goes to the log. */
export function parseOrThrow<T>(schema: z.ZodType<T>, value: unknown): T {
  const parsed = parseValue(schema, value);
  if (!parsed.ok) throw new Error(parsed.problem);
  return parsed.value;
}

/** For each event, a group with one command and its time-out. */
export function hookGroups(
  command: string,
  timeouts: Record<string, number>,
): Record<string, object> {
  const groups = Object.entries(timeouts).map(([event, timeout]): [string, object] => [
    event,
    { hooks: [{ type: "command", command, timeout }] },
  ]);
  return Object.fromEntries(groups);
}

/** For an agent that may take a missing command, as after a deleted state folder, for a refusal. */
export function ignoringFailure(command: string): string {
  return process.platform === "win32" ? command : `${command} || true`;
}

export function callOf(
  { tool_name: name, tool_input: input, tool_use_id: id }: ToolEvent,
  caller = "",
): ToolCall {
  // The events of one call differ in their order of keys, and in whether they describe a command.
  const command = ShellInput.safeParse(input).data?.command;
  return { id, key: `${caller} ${name} ${command ?? sortedJson(input)}` };
}

/** For `PreToolUse`. `caller` is as for `callOf`. */
export function toolStartOf(event: unknown, background: boolean, caller?: string): HookSignal {
  const tool = parseOrThrow(ToolEvent, event);
  const label = ShellInput.safeParse(tool.tool_input).data?.command ?? tool.tool_name;
  return { kind: "tool", call: callOf(tool, caller), label, background };
}

export function rawCallText({ tool_name: name, tool_input: input }: ToolEvent): string {
  return `${name} ${JSON.stringify(input ?? {}, null, 2)}`;
}

/** `granting` is added to a yes. */
export function permissionOutput(reply: AgentAnswer, granting: object = {}): object {
  return decisionOutput(
    reply.choice === DENY.id
      ? { behavior: "deny", message: denialText(reply) }
      : { behavior: "allow", ...granting },
  );
}

export function contextOutput(hookEventName: string, additionalContext: string): object {
  return { hookSpecificOutput: { hookEventName, additionalContext } };
}

export function blockOutput(reason: string): object {
  return { decision: "block", reason };
}

export function decisionOutput(decision: object): object {
  return { hookSpecificOutput: { hookEventName: "PermissionRequest", decision } };
}
