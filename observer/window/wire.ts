// What the extension sends to the page. The page parses it, so this uses zod's small build.
// A page may still run an older script, so fields keep their names: a `prompt` is a dialog.
import * as z from "zod/mini";
import { orUndefined } from "../../protocol/parse.ts";

/** The status-bar item that tells a page where its own window's extension listens. */
export const STATUS_ITEM = {
  id: "observer",
  selector: '.part.statusbar [id="gravity-relay.gravity-relay.observer"]',
  pattern: /observer at (\d{1,5}) ([\da-f]{32})/,
  label: (port: number, token: string): string => `observer at ${port} ${token}`,
};
export const SOCKET_PATH = "/gravity-relay";
export const MAX = { dialogs: 50, endings: 100, textChars: 20_000, labelChars: 300 };

const Selector = z.string();
/** The source of a regular expression, which ignores case. */
const Expression = z.string().check(z.refine(compiles, "not a regular expression"));

export const PageAnswer = z.enum(["allow_once", "allow_longer", "deny"]);
export type PageAnswer = z.infer<typeof PageAnswer>;

/** One way in which a dialog is drawn. */
export const DialogStyle = z.object({
  name: z.string(),
  /** What the dialog is about: a step of the agent, its edits to review, or the editor itself. */
  source: z.enum(["step", "review", "editor"]),
  container: Selector,
  /** Whether the container holds one dialog and nothing else, as a modal box does. */
  whole: z.optional(z.boolean()),
  /** What the text around the buttons must say. */
  heading: Expression,
  /** What it must not say. */
  unless: z.optional(Expression),
  allow_once: Expression,
  /** This button is never pressed. It only identifies an answer that was given at the desk. */
  allow_longer: z.optional(Expression),
  deny: Expression,
  /** Makes the choices a list, in which picking does nothing until this button is pressed. */
  submit: z.optional(Expression),
});
export type DialogStyle = z.infer<typeof DialogStyle>;

export const Patterns = z.object({
  controls: Selector,
  /** Where nothing is a dialog, whatever it looks like. */
  excluded: Selector,
  /** Elements whose content the script can read only in part. */
  opaque: Selector,
  code: Selector,
  picked: Selector,
  hintElements: Selector,
  /** What is cut from a label: its number in a list, and its shortcut. */
  hints: Expression,
  /** The labels of controls that say nothing of what is asked. */
  asides: Expression,
  styles: z.array(DialogStyle),
});
export type Patterns = z.infer<typeof Patterns>;

export const ToPage = z.discriminatedUnion("type", [
  z.object({ type: z.literal("patterns"), patterns: Patterns }),
  z.object({ type: z.literal("scan"), call: z.number() }),
  z.object({ type: z.literal("inspect"), call: z.number() }),
  z.object({
    type: z.literal("click"),
    call: z.number(),
    prompt: z.string(),
    revision: z.number(),
    answer: PageAnswer,
    /** A page that was frozen must not click after the extension has stopped waiting. */
    before: z.number(),
  }),
]);
export type ToPage = z.infer<typeof ToPage>;

export function matches(expression: string | undefined, text: string): boolean {
  return expression !== undefined && new RegExp(expression, "iu").test(text);
}

export function isAnswer(label: string, { styles }: Patterns): boolean {
  return styles.some((style) =>
    [...PageAnswer.options, "submit" as const].some((answer) => matches(style[answer], label)),
  );
}

function compiles(expression: string): boolean {
  return orUndefined(() => matches(expression, "")) !== undefined;
}
