import { createHmac } from "node:crypto";
import type { Answer, Ask } from "../../protocol/request.ts";
import type { Sighting } from "../agents/adapter.ts";
import { maskText } from "../masking/index.ts";

/** An agent may use an option's text as its id. Masks are all alike, so such an id gets an alias. */
export class OptionIds {
  constructor(private readonly digestKey: string) {}

  outgoing(id: string): string {
    if (maskText(id) === id) return id;
    return createHmac("sha256", this.digestKey).update(`option ${id}`).digest("base64url");
  }

  /** The relay's answers, in the agent's own ids. */
  forAgent(answers: Answer[] | undefined, { questions }: Ask): Answer[] | undefined {
    return answers?.map((answer, at) => {
      const own = new Map(questions?.[at]?.options.map(({ id }) => [this.outgoing(id), id]));
      return { ...answer, options: answer.options.map((id) => own.get(id) ?? id) };
    });
  }

  /** What the agent recorded, in the ids that a decision has. */
  forVerdict(sighting: Sighting): Sighting {
    if (sighting.kind !== "ended" || sighting.ending.kind !== "recorded") return sighting;
    const answers = sighting.ending.answers?.map((answer) => ({
      ...answer,
      options: answer.options.map((id) => this.outgoing(id)),
    }));
    return { ...sighting, ending: { ...sighting.ending, answers } };
  }
}
