import type { JSX, RefObject, TargetedKeyboardEvent, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

type Props = JSX.IntrinsicElements["textarea"] & {
  value: string;
  element?: RefObject<HTMLTextAreaElement | null>;
  /** Set where the text opens a list. */
  combobox?: boolean;
};

/** As tall as its text. Enter submits its form, and Shift+Enter is left to the browser. */
export function GrowingText({ element, combobox, ...props }: Props): VNode {
  const own = useRef<HTMLTextAreaElement>(null);
  const ref = element ?? own;
  useLayoutEffect(() => {
    const area = ref.current;
    if (!area) return;
    area.style.height = "auto";
    area.style.height = `${area.scrollHeight + area.offsetHeight - area.clientHeight}px`;
  }, [props.value]);

  // Preact's types allow a textarea no other role, though browsers honour this one.
  useLayoutEffect(() => {
    if (combobox) ref.current?.setAttribute("role", "combobox");
  }, [combobox]);

  function onKeyDown(event: TargetedKeyboardEvent<HTMLTextAreaElement>): void {
    // An input method uses Enter and the arrows for its own candidates.
    if (event.isComposing) return;
    props.onKeyDown?.(event);
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  }

  return <textarea {...props} ref={ref} rows={1} enterkeyhint="send" onKeyDown={onKeyDown} />;
}
