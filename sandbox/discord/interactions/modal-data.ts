import { length } from "../schemas/common.ts";
import type { Modal, ModalInput } from "../schemas/components.ts";

/** One string for a form with one text input; otherwise values by `custom_id`. */
export type FormValues = string | Readonly<Record<string, string>>;

function answer(label: string, input: ModalInput, given: string | undefined): object {
  if (input.type === 23) return { value: given === undefined ? !!input.default : given === "true" };
  const value = given ?? (input.type === 4 ? input.value : undefined) ?? "";
  if (value === "" && input.required !== false) throw new Error(`"${label}" is required`);
  if (input.type === 4) {
    const { min_length: min = 0, max_length: max = 4000 } = input;
    if (value !== "" && (length(value) < min || length(value) > max)) {
      throw new Error(`"${label}" takes ${min} to ${max} characters`);
    }
    return { value };
  }
  if (value !== "" && "options" in input && !input.options.some((it) => it.value === value)) {
    throw new Error(`"${label}" does not offer "${value}"`);
  }
  return input.type === 21 ? { value: value || null } : { values: value ? [value] : [] };
}

/** The `data` of a modal submit. Throws where the client would not send it. */
export function modalData(modal: Modal, values: FormValues): object {
  const inputs = modal.components.flatMap((item) => (item.type === 18 ? [item.component] : []));
  const texts = inputs.filter(({ type }) => type === 4);
  if (typeof values === "string" && texts.length !== 1) {
    throw new Error(`The form has ${texts.length} text inputs, so give values by custom_id`);
  }
  const given = new Map(
    typeof values === "string"
      ? texts.map(({ custom_id }) => [custom_id, values])
      : Object.entries(values),
  );
  const unknown = [...given.keys()].find((key) => !inputs.some((it) => it.custom_id === key));
  if (unknown !== undefined) throw new Error(`The form has no input "${unknown}"`);

  let nextId = 1;
  const components = modal.components.map((item) => {
    const head = { type: item.type, id: item.id || nextId++ };
    if (item.type === 10) return head;
    const { type, id, custom_id } = item.component;
    const filled = answer(item.label, item.component, given.get(custom_id));
    return { ...head, component: { type, id: id || nextId++, custom_id, ...filled } };
  });
  return { custom_id: modal.custom_id, components };
}
