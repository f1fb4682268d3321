import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { FormView } from "../contract.ts";
import { Failure, Field, FormButtons, valuesOf } from "./fields.tsx";
import { Icon } from "./icons.tsx";
import { diffLines, Markdown } from "./markdown.tsx";
import { fetchFile } from "./server.ts";
import { useInteraction } from "./session.ts";

interface Closable {
  onClose: () => void;
}

function Dialog(props: Closable & { title: string; children: ComponentChildren }): VNode {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    element.current?.showModal();
    element.current?.querySelector<HTMLElement>("input, textarea, select")?.focus();
  }, []);
  return (
    <dialog ref={element} aria-label={props.title} onClose={props.onClose}>
      <header>
        <h2>{props.title}</h2>
        <button class="icon-button" aria-label="Close" onClick={() => element.current?.close()}>
          <Icon name="close" />
        </button>
      </header>
      {props.children}
    </dialog>
  );
}

export function FormDialog({ form, onClose }: Closable & { form: FormView }): VNode {
  const { run, pending, failure } = useInteraction();
  return (
    <Dialog title={form.title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          run({ kind: "submit", formId: form.id, values: valuesOf(event.currentTarget) }, onClose);
        }}
      >
        {form.parts.map((part) =>
          typeof part === "string" ? <Markdown source={part} /> : <Field field={part} />,
        )}
        <Failure reason={failure} />
        <FormButtons submit="Submit" busy={pending !== undefined} onCancel={onClose} />
      </form>
    </Dialog>
  );
}

export function FileDialog(
  props: Closable & { messageId: string; index: number; name: string },
): VNode {
  const { messageId, index, name, onClose } = props;
  const [text, setText] = useState("Loading…");
  useEffect(() => void fetchFile(messageId, index).then(setText), [messageId, index]);
  return (
    <Dialog title={name} onClose={onClose}>
      <pre class="file-text" tabIndex={0}>
        {name.endsWith(".diff") ? diffLines(text) : text}
      </pre>
    </Dialog>
  );
}
