import * as clack from "@clack/prompts";
import type { Confirm } from "../../bridge/index.ts";
import type { Parsed } from "../../protocol/parse.ts";

const PLAIN = {
  start: (text: string): void => clack.log.message(text),
  message: (text: string): void => clack.log.message(text, { spacing: 0 }),
  stop: (text: string): void => clack.log.step(text, { spacing: 0 }),
  error: (): void => {},
};

/** Progress and questions. With no terminal it prints plain lines, and a question is an error. */
export class SetupScreen {
  readonly interactive = Boolean(process.stdin.isTTY && process.stdout.isTTY);
  readonly say: (text: string) => void = clack.log.info;
  readonly warn: (text: string) => void = clack.log.warn;

  constructor(private readonly flags: { yes?: boolean; takeOver?: boolean }) {}

  /** `work` can say what it is waiting for, and must ask nothing. */
  async step<T>(
    doing: string,
    work: (onWait: (reason: string) => void) => Promise<T>,
    done: (result: T) => string,
  ): Promise<T> {
    const progress = this.interactive ? clack.spinner({ indicator: "timer" }) : PLAIN;
    let shown = doing;
    const show = (text: string): void => {
      if (text !== shown) progress.message(text);
      shown = text;
    };
    progress.start(doing);
    try {
      const result = await work((reason) => show(`${doing}: ${reason}`));
      progress.stop(done(result));
      return result;
    } catch (error) {
      progress.error(doing);
      throw error;
    }
  }

  readonly confirm: Confirm = async (message, detail) => {
    clack.log.message(detail);
    return this.flags.yes || answer(await clack.confirm({ message }));
  };

  /** Asks before breaking something else. The default is no, and `--yes` does not answer it. */
  async confirmTakeOver(problem: string, message: string): Promise<void> {
    if (this.flags.takeOver) return;
    if (this.interactive && !this.flags.yes) {
      clack.log.warn(problem);
      if (answer(await clack.confirm({ message, initialValue: false }))) return;
      throw new Error("Left as it is.");
    }
    throw new Error(`${problem} To go ahead, pass --take-over.`);
  }

  async secret(message: string, parse: (text: string) => Parsed<string>): Promise<string> {
    const validate = (text = ""): string | undefined => {
      const parsed = parse(text);
      return parsed.ok ? undefined : parsed.problem;
    };
    const parsed = parse(answer(await clack.password({ message, validate })));
    if (!parsed.ok) throw new Error(parsed.problem);
    return parsed.value;
  }

  /** Asks only if there is a choice. */
  async pick<T extends { id: string; name: string }>(
    message: string,
    choices: T[],
    flag: string,
  ): Promise<T> {
    const [first] = choices;
    if (first && choices.length === 1) return first;
    const options = choices.map(({ id, name }) => ({ value: id, label: name, hint: id }));
    const id = this.interactive ? answer(await clack.select({ message, options })) : undefined;
    const chosen = choices.find((choice) => choice.id === id);
    if (chosen) return chosen;
    const listed = choices.map((choice) => `\n  ${flag} ${choice.id}   ${choice.name}`);
    throw new Error(`${message} Pass one of these:${listed.join("")}`);
  }
}

function answer<T>(value: T | typeof clack.CANCEL_SYMBOL): T {
  if (clack.isCancel(value)) throw new Error("Cancelled.");
  return value;
}
