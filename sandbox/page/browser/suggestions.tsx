import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ActionOutcome, FieldView } from "../contract.ts";
import { Failure, valuesOf } from "./fields.tsx";
import { perform } from "./server.ts";

const TYPING_PAUSE_MS = 120;

interface Props {
  id: string;
  field: FieldView;
  command: string;
  channelId: string;
}

/** An option with autocomplete. As in Discord, it also takes text that was never offered. */
export function SuggestingInput({ id, field, command, channelId }: Props): VNode {
  const { name, required, initial = "" } = field;
  const [text, setText] = useState(initial);
  const [value, setValue] = useState<string>();
  const [open, setOpen] = useState(false);
  const [answer, setAnswer] = useState<ActionOutcome>();
  const [cursor, setCursor] = useState(-1);
  const input = useRef<HTMLInputElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const choices = answer?.choices ?? [];

  useEffect(() => {
    const form = input.current?.form;
    if (!open || !form) return undefined;
    let current = true;
    const timer = setTimeout(() => {
      const values = { ...valuesOf(form), [name]: text };
      void perform({ kind: "autocomplete", channelId, name: command, focused: name, values }).then(
        (outcome) => current && setAnswer(outcome),
      );
    }, TYPING_PAUSE_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [open, text]);

  useLayoutEffect(() => {
    (list.current?.children[cursor] ?? list.current)?.scrollIntoView({ block: "nearest" });
  }, [answer, cursor]);

  function show(label: string, chosen?: string): void {
    setText(label);
    setValue(chosen);
    setOpen(chosen === undefined);
    setCursor(-1);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const active = choices[cursor];
    if (!open || choices.length === 0) return;
    if (event.key === "ArrowDown") setCursor((cursor + 1) % choices.length);
    else if (event.key === "ArrowUp") setCursor((cursor > 0 ? cursor : choices.length) - 1);
    else if (event.key === "Enter" && active) show(active.label, active.value);
    else return;
    event.preventDefault();
  }

  // The list stays on blur: closing it would move the button that is being pressed.
  return (
    <>
      <input
        id={id}
        ref={input}
        type="text"
        role="combobox"
        autocomplete="off"
        autocapitalize="off"
        aria-controls={`${id}-list`}
        aria-expanded={open}
        aria-activedescendant={cursor < 0 ? undefined : `${id}-${cursor}`}
        required={required}
        value={text}
        onFocus={() => setOpen(true)}
        onInput={(event) => show(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <input type="hidden" name={name} value={value ?? text} />
      {open && answer && (
        <div
          class="suggestions"
          id={`${id}-list`}
          role="listbox"
          aria-label="Suggestions"
          ref={list}
        >
          {choices.map((choice, at) => (
            <button
              id={`${id}-${at}`}
              type="button"
              role="option"
              tabIndex={-1}
              aria-selected={at === cursor}
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => show(choice.label, choice.value)}
            >
              {choice.label}
            </button>
          ))}
          {answer.choices?.length === 0 && <p>Nothing matches.</p>}
          <Failure reason={answer.failure} />
        </div>
      )}
    </>
  );
}
