import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { CommandView } from "../contract.ts";
import { Failure, Field, valuesOf } from "./fields.tsx";
import { Icon } from "./icons.tsx";
import { useInteraction, useSession } from "./session.ts";

interface CommandFormProps {
  command: CommandView;
  busy: boolean;
  onRun: (values: Record<string, string>) => void;
  onCancel: () => void;
}

function CommandForm({ command, busy, onRun, onCancel }: CommandFormProps): VNode {
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    form.current?.querySelector<HTMLElement>("input, select, [type=submit]")?.focus();
  }, []);
  return (
    <form
      class="command-form"
      ref={form}
      aria-label={`/${command.name}`}
      onKeyDown={(event) => event.key === "Escape" && onCancel()}
      onSubmit={(event) => {
        event.preventDefault();
        onRun(valuesOf(event.currentTarget));
      }}
    >
      <p>
        <strong>/{command.name}</strong> {command.description}
      </p>
      {command.fields.map((field) => (
        <Field key={field.name} field={field} />
      ))}
      <footer>
        <button type="button" class="button" onClick={onCancel}>
          Cancel
        </button>
        <button type="submit" class="button primary" aria-busy={busy}>
          Run
        </button>
      </footer>
    </form>
  );
}

interface PickerProps {
  commands: CommandView[];
  active: CommandView | undefined;
  onPick: (command: CommandView) => void;
}

function Picker({ commands, active, onPick }: PickerProps): VNode {
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    list.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }, [active?.name]);
  return (
    <div class="picker" id="picker" role="listbox" aria-label="Commands" ref={list}>
      {commands.map((command, at) => (
        <button
          key={command.name}
          id={`command-${at}`}
          role="option"
          tabIndex={-1}
          aria-selected={command === active}
          onClick={() => onPick(command)}
        >
          <strong>/{command.name}</strong> <small>{command.description}</small>
        </button>
      ))}
      {commands.length === 0 && <p>No command matches. The sandbox takes slash commands only.</p>}
    </div>
  );
}

export function Composer({ channelId }: { channelId: string }): VNode {
  const { state, go } = useSession();
  const { run, pending, failure } = useInteraction();
  const [text, setText] = useState("");
  const [cursor, setCursor] = useState(0);
  const [picked, setPicked] = useState<CommandView>();
  const input = useRef<HTMLInputElement>(null);

  const typed = text.replace(/^\//, "").trim().toLowerCase();
  const matches = state.commands
    .filter(({ name }) => name.includes(typed))
    .toSorted(
      (a, b) => a.name.indexOf(typed) - b.name.indexOf(typed) || a.name.localeCompare(b.name),
    );
  const open = text !== "";
  const active = open ? matches[cursor] : undefined;

  function type(value: string): void {
    setText(value);
    setCursor(0);
  }

  function reset(): void {
    type("");
    setPicked(undefined);
  }

  function execute({ name }: CommandView, values: Record<string, string>): void {
    // Staying counts as a choice, so that a first card does not take the user away from the reply.
    go(channelId);
    run({ kind: "command", channelId, name, values }, reset);
  }

  /** A command that was typed in full needs no confirming. One picked from the list gets it. */
  function pick(command: CommandView): void {
    type("");
    if (command.name === typed && command.fields.length === 0) execute(command, {});
    else setPicked(command);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Escape") reset();
    const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
    if (step === 0 || matches.length === 0) return;
    event.preventDefault();
    setCursor((cursor + step + matches.length) % matches.length);
  }

  return (
    <div class="composer">
      <Failure reason={failure} />
      {open && <Picker commands={matches} active={active} onPick={pick} />}
      {picked ? (
        <CommandForm
          command={picked}
          busy={pending !== undefined}
          onRun={(values) => execute(picked, values)}
          onCancel={reset}
        />
      ) : (
        <form
          class="prompt"
          onSubmit={(event) => {
            event.preventDefault();
            if (active) pick(active);
          }}
        >
          <button
            type="button"
            class="icon-button slash"
            aria-label="Show commands"
            onClick={() => {
              type(open ? "" : "/");
              input.current?.focus();
            }}
          >
            <Icon name="slash" />
          </button>
          <input
            ref={input}
            type="text"
            role="combobox"
            aria-label="Slash command"
            aria-controls="picker"
            aria-expanded={open}
            aria-activedescendant={active && `command-${cursor}`}
            placeholder="Type / for commands"
            autocomplete="off"
            autocapitalize="off"
            value={text}
            onInput={(event) => type(event.currentTarget.value)}
            onKeyDown={onKeyDown}
          />
          <button type="submit" class="icon-button send" aria-label="Send" disabled={!active}>
            <Icon name="send" />
          </button>
        </form>
      )}
    </div>
  );
}
