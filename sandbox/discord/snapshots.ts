import { isEphemeral } from "./messages.ts";
import type { Message } from "./world.ts";

interface FileFacts {
  id: string;
  name: string;
  size: number;
  contentType: string | undefined;
}

export interface MessageSnapshot extends Readonly<Omit<Message, "files">> {
  /** The labels of its buttons, in order. */
  readonly buttons: readonly string[];
  /** The text is empty for a file that is not UTF-8. */
  readonly files: readonly { readonly name: string; readonly text: string }[];
  /** The same files, described. */
  readonly attachments: readonly Readonly<FileFacts>[];
  readonly ephemeral: boolean;
}

function freeze(value: unknown): void {
  if (typeof value !== "object" || value === null) return;
  Object.values(value).forEach(freeze);
  Object.freeze(value);
}

/** A deep copy that neither later events nor the caller can change. */
export function snapshot<Value>(value: Value): Readonly<Value> {
  const copy = structuredClone(value);
  freeze(copy);
  return copy;
}

export function messageSnapshot(message: Message): MessageSnapshot {
  return snapshot({
    ...message,
    buttons: message.components
      .flatMap((row) => row.components)
      .flatMap((control) =>
        control.type === 2 ? [control.label ?? control.emoji?.name ?? ""] : [],
      ),
    files: message.files.map(({ name, text }) => ({ name, text })),
    attachments: message.files.map(({ id, name, bytes, contentType }) => ({
      id,
      name,
      size: bytes.length,
      contentType,
    })),
    ephemeral: isEphemeral(message),
  });
}
