import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ControlView, MenuView, MessageView } from "../contract.ts";
import { Failure } from "./fields.tsx";
import { Icon } from "./icons.tsx";
import { Link } from "./markdown.tsx";
import { useInteraction } from "./session.ts";

const BUTTON_LOOKS: Record<number, string> = { 1: "primary", 3: "success", 4: "danger" };

function Menu({ menu, onChoose }: { menu: MenuView; onChoose: (values: string[]) => void }): VNode {
  const preset = menu.choices.filter(({ chosen }) => chosen);
  // What is ticked while the list is open.
  const [ticked, setTicked] = useState<string[]>();
  const open = ticked !== undefined;
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    list.current?.scrollIntoView({ block: "nearest" });
  }, [open]);

  function finish(values: string[]): void {
    setTicked(undefined);
    onChoose(values);
  }

  function pick(value: string, current: string[]): void {
    if (menu.max === 1) finish([value]);
    else
      setTicked(
        current.includes(value) ? current.filter((it) => it !== value) : [...current, value],
      );
  }

  return (
    <div class="menu" onKeyDown={(event) => event.key === "Escape" && setTicked(undefined)}>
      <button
        class="menu-face"
        aria-haspopup="listbox"
        aria-expanded={open}
        disabled={menu.disabled}
        onClick={() => setTicked(open ? undefined : preset.map(({ value }) => value))}
      >
        {preset.map(({ label }) => label).join(", ") || menu.placeholder}
        <Icon name="down" />
      </button>
      {ticked && (
        <div class="menu-list" ref={list}>
          <div role="listbox" aria-label={menu.placeholder} aria-multiselectable={menu.max > 1}>
            {menu.choices.map(({ label, value, description }) => (
              <button
                key={value}
                role="option"
                aria-selected={ticked.includes(value)}
                onClick={() => pick(value, ticked)}
              >
                {menu.max > 1 && (
                  <span class="tick">
                    <Icon name="check" />
                  </span>
                )}
                <span>
                  {label} {description && <small>{description}</small>}
                </span>
                {menu.max === 1 && ticked.includes(value) && <Icon name="check" />}
              </button>
            ))}
          </div>
          {menu.max > 1 && (
            <footer>
              <small>
                {menu.min === menu.max ? `Choose ${menu.max}` : `Choose ${menu.min} to ${menu.max}`}
              </small>
              <button
                class="button primary"
                disabled={ticked.length < menu.min || ticked.length > menu.max}
                onClick={() => finish(ticked)}
              >
                Done
              </button>
            </footer>
          )}
        </div>
      )}
    </div>
  );
}

/** A message's buttons and menus, and the failure of the last one used. */
export function Controls({ message }: { message: MessageView }): VNode {
  const { run, pending, failure } = useInteraction();

  function draw(control: ControlView): VNode {
    if (control.kind === "link") {
      return <Link url={control.url} label={control.label || undefined} look="button" />;
    }
    const { customId } = control;
    const target = { messageId: message.id, customId };
    if (control.kind === "menu") {
      const choose = (values: string[]): void => run({ kind: "select", ...target, values });
      return <Menu key={customId} menu={control} onChoose={choose} />;
    }
    return (
      <button
        key={customId}
        class={`button ${BUTTON_LOOKS[control.style] ?? ""}`}
        disabled={control.disabled}
        aria-busy={pending?.kind === "click" && pending.customId === customId}
        onClick={() => run({ kind: "click", ...target })}
      >
        {control.emoji && <span aria-hidden={control.label !== ""}>{control.emoji}</span>}
        {control.label}
      </button>
    );
  }

  return (
    <>
      {message.rows.map((row) => (
        <div class="controls">{row.map(draw)}</div>
      ))}
      <Failure reason={failure} />
    </>
  );
}
