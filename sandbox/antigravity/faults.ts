export type Fault =
  /** Answer `{}` and do nothing. */
  | "emptyObject"
  /** Answer 200 with no body and do nothing. */
  | "emptyBody"
  /** Drop the connection before acting. */
  | "hangUp"
  | "actThenHangUp"
  | "actThenSilence"
  /** Neither act nor answer until released, then go on normally. */
  | "hold"
  /** Answer `{}` at once, but act only when released. */
  | "actLater"
  /** Answer with exactly this, and do nothing. */
  | { status: number; body?: string };

export interface Injection {
  method: string;
  /** How many calls it affects. The default is 1, and `Infinity` is allowed. */
  times?: number;
  fault: Fault;
}

export interface ArmedFault {
  readonly method: string;
  readonly fault: Fault;
  readonly released: Promise<void>;
  remaining: number;
}

/** The faults that are waiting for a call. The oldest that matches goes first. */
export class Faults {
  readonly #armed = new Set<ArmedFault>();

  inject({ method, times = 1, fault }: Injection): () => void {
    let release: (() => void) | undefined;
    const released = new Promise<void>((resolve) => (release = resolve));
    const armed = { method, fault, released, remaining: times };
    this.#armed.add(armed);
    return () => {
      this.#armed.delete(armed);
      release?.();
    };
  }

  take(method: string): ArmedFault | undefined {
    const armed = [...this.#armed].find((each) => each.method === method && each.remaining > 0);
    if (armed) armed.remaining -= 1;
    return armed;
  }
}
