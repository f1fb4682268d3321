import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { CommandView, FieldView } from "../contract.ts";
import { Failure, Field, FormButtons, Labelled, valuesOf } from "./fields.tsx";
import { GrowingText } from "./growing-text.tsx";
import { useInteraction } from "./session.ts";
import { SuggestingInput } from "./suggestions.tsx";
import { uploadsOf } from "./uploads.ts";

/** A string option is one line, which wraps here so that a long prompt can be read on a phone. */
function WrappingLine({ id, field }: { id: string; field: FieldView }): VNode {
  const { name, required, placeholder, minLength, maxLength, initial = "" } = field;
  const [text, setText] = useState(initial);
  return (
    <GrowingText
      {...{ id, name, required, placeholder, minLength, maxLength }}
      value={text.replaceAll("\n", " ")}
      onInput={(event) => setText(event.currentTarget.value)}
    />
  );
}

interface Props {
  command: CommandView;
  channelId: string;
  onClose: () => void;
}

export function CommandForm({ command, channelId, onClose }: Props): VNode {
  const { run, pending, failure, fail } = useInteraction();
  const { name } = command;
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    form.current?.querySelector<HTMLElement>("input, textarea, select, [type=submit]")?.focus();
  }, []);

  function draw(field: FieldView): VNode {
    const isFreeText = field.kind === "line" && field.choices.length === 0;
    if (!isFreeText && !field.suggests) return <Field key={field.name} field={field} />;
    return (
      <Labelled key={field.name} field={field}>
        {(id) =>
          field.suggests ? (
            <SuggestingInput id={id} field={field} command={name} channelId={channelId} />
          ) : (
            <WrappingLine id={id} field={field} />
          )
        }
      </Labelled>
    );
  }

  return (
    <form
      class="command-form"
      ref={form}
      aria-label={`/${name}`}
      onKeyDown={(event) => event.key === "Escape" && onClose()}
      onSubmit={(event) => {
        event.preventDefault();
        const values = valuesOf(event.currentTarget);
        uploadsOf(event.currentTarget)
          .then((files) => run({ kind: "command", channelId, name, values, files }, onClose))
          .catch(fail);
      }}
    >
      <p>
        <strong>/{name}</strong> {command.description}
      </p>
      {command.fields.length > 0 && <div class="command-fields">{command.fields.map(draw)}</div>}
      <Failure reason={failure} />
      <FormButtons submit="Run" busy={pending !== undefined} onCancel={onClose} />
    </form>
  );
}
