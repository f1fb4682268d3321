// A pane's text, from what tmux captures with its styles.

export interface TerminalScreen {
  lines: string[];
  /** The same lines without their dim or coloured text, as hints are. What was typed stays. */
  unstyled: string[];
}

/** `x` and `y` are the cursor's place. */
export type ScreenWithCursor = TerminalScreen & { x: number; y: number };

// oxlint-disable-next-line no-control-regex
const STYLE = /\x1b\[([\d;:]*)m/;
/** A colour's own numbers must not be read as codes. */
const CODE = /[345]8;5;\d+|[345]8;2;\d+;\d+;\d+|[\d:]+/g;

export function screenOf(captured: string): TerminalScreen {
  let [all, unstyled, cursor] = ["", "", ""];
  let [dim, coloured, inverse] = [false, false, false];
  for (const [at, part] of captured.split(STYLE).entries()) {
    if (at % 2 === 1) {
      for (const code of part.match(CODE) ?? ["0"]) {
        if (["0", "2", "22"].includes(code)) dim = code === "2";
        if (["0", "7", "27"].includes(code)) inverse = code === "7";
        if (/^(?:0$|[39]\d\b)/.test(code)) coloured = code !== "0" && code !== "39";
      }
      continue;
    }
    all += part;
    if (part === "") continue;
    // An agent draws its cursor by inverting one character, which belongs with the text after it.
    const text = cursor + part;
    const faint = dim || coloured;
    cursor = inverse && !faint ? text : "";
    if (cursor !== "") continue;
    unstyled += faint ? text.replace(/[^\n]/g, " ") : text;
  }
  return { lines: all.split("\n"), unstyled: (unstyled + cursor).split("\n") };
}
