import type { VNode } from "preact";
import { useId } from "preact/hooks";
import type { FieldView } from "../contract.ts";
import { Icon } from "./icons.tsx";

function Input({ field, id }: { field: FieldView; id: string }): VNode {
  const { name, required, kind, choices, initial = "", placeholder, minLength, maxLength } = field;
  if (choices.length > 0 || kind === "choice") {
    return (
      <select id={id} name={name} required={required}>
        <option value="">Choose…</option>
        {choices.map(({ label, value }) => (
          <option key={value} value={value} selected={value === initial}>
            {label}
          </option>
        ))}
      </select>
    );
  }
  if (kind === "file") return <input id={id} name={name} required={required} type="file" />;
  const common = { id, name, required, placeholder, minLength, maxLength, defaultValue: initial };
  if (kind === "paragraph") return <textarea {...common} rows={4} />;
  if (kind === "number") return <input {...common} type="number" step="any" />;
  return <input {...common} type="text" autocomplete="off" />;
}

export function Labelled(props: { field: FieldView; children: (id: string) => VNode }): VNode {
  const { field, children } = props;
  const id = useId();
  return (
    <div class="field">
      <div>
        <label for={id}>{field.label}</label>
        {!field.required && <span class="optional">optional</span>}
      </div>
      {field.hint && <p>{field.hint}</p>}
      {children(id)}
    </div>
  );
}

export function Field({ field }: { field: FieldView }): VNode {
  return <Labelled field={field}>{(id) => <Input field={field} id={id} />}</Labelled>;
}

export function valuesOf(form: HTMLFormElement): Record<string, string> {
  const entries = [...new FormData(form)];
  return Object.fromEntries(entries.map(([name, it]) => [name, typeof it === "string" ? it : ""]));
}

export function Failure(props: { reason: string | undefined; title?: string }): VNode | null {
  const { reason, title = "This interaction failed." } = props;
  if (reason === undefined) return null;
  return (
    <p class="failure" role="alert">
      <Icon name="alert" />
      <span>
        <strong>{title}</strong> {reason}
      </span>
    </p>
  );
}

export function FormButtons(props: { submit: string; busy: boolean; onCancel: () => void }): VNode {
  return (
    <footer>
      <button type="button" class="button" onClick={props.onCancel}>
        Cancel
      </button>
      <button type="submit" class="button primary" aria-busy={props.busy}>
        {props.submit}
      </button>
    </footer>
  );
}
