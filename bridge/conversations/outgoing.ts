// What an agent wrote, made fit to leave the machine.
import type { ConversationEvent, Progress } from "../../protocol/conversation.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { Changes } from "../../protocol/request.ts";
import { clip, head, tail } from "../../protocol/text.ts";

const PROGRESS_CHARS = 1200;
const OUTPUT_CHARS = 2000;
const FILES_LISTED = 500;
const CUT = "\n\n[Cut here: the rest is too long to relay. It is at the desk.]";

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

export function outgoingLine(text: string, max: number = LIMITS.detailChars): string {
  return clip(text, max);
}

export function outgoingEvent(event: ConversationEvent): ConversationEvent {
  switch (event.type) {
    case "turn_start":
      return { ...event, prompt: fitted(event.prompt) };
    case "turn_end": {
      const { failure } = event;
      return { ...event, failure: failure && { ...failure, detail: outgoingLine(failure.detail) } };
    }
    case "said":
      return { ...event, text: fitted(event.text) };
    case "artifact":
      return { ...event, name: outgoingLine(event.name), text: fitted(event.text) };
    case "ran":
      return { ...event, output: tail(event.output.trimEnd(), OUTPUT_CHARS) };
  }
}

export function outgoingProgress({ turn, task, tool, text }: Progress): Progress {
  return {
    turn,
    task: outgoingLine(task),
    tool: outgoingLine(tool),
    text: tail(text, PROGRESS_CHARS),
  };
}

/** `whole` is false if anything had to be left out. */
export function outgoingChanges({ files, diff }: Changes): { changes: Changes; whole: boolean } {
  const listed = files
    .slice(0, FILES_LISTED)
    .map((file) => ({ ...file, path: outgoingLine(file.path) }));
  const kept = fitted(diff, LIMITS.textBytes - jsonBytes(listed) - 32 * 1024);
  return {
    changes: { files: listed, diff: kept },
    whole: kept === diff && listed.length === files.length,
  };
}

function fitted(text: string, maxBytes: number = LIMITS.textBytes): string {
  let kept = text;
  for (let bytes = jsonBytes(kept); bytes > maxBytes && kept !== ""; bytes = jsonBytes(kept)) {
    kept = head(kept, Math.floor((0.98 * kept.length * Math.max(maxBytes, 0)) / bytes));
  }
  return kept === text ? text : kept + CUT;
}
