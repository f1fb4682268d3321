import { distinct, length } from "../schemas/common.ts";
import type { Modal, ModalInput } from "../schemas/components.ts";

/** One string for a form with one text input; otherwise values by `custom_id`, in a list for a menu of several. */
export type FormValues = string | Readonly<Record<string, string | readonly string[]>>;

function answerSeveral(label: string, input: ModalInput, values: readonly string[]): object {
  if (input.type !== 3 && input.type !== 22) throw new Error(`"${label}" takes one value`);
  const { min_values: min = 1, max_values: max = input.type === 3 ? 1 : input.options.length } =
    input;
  const skipped = values.length === 0 && input.required === false;
  const offered = values.every((value) => input.options.some((it) => it.value === value));
  if (!offered || !distinct(values) || (!skipped && values.length < min) || values.length > max) {
    throw new Error(`"${label}" takes ${min} to ${max} of its options`);
  }
  return { values };
}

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
  const given = new Map<string, string | readonly string[]>(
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
    const value = given.get(custom_id);
    const filled =
      typeof value === "object"
        ? answerSeveral(item.label, item.component, value)
        : answer(item.label, item.component, value);
    return { ...head, component: { type, id: id || nextId++, custom_id, ...filled } };
  });
  return { custom_id: modal.custom_id, components };
}
