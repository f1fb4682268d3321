import type { Pause } from "../../project/budget.ts";
import { code, lines, mention } from "../markdown.ts";
import { quiet, type Message } from "../message.ts";

/** For the channel, for `/status` and for the machine's own log. */
export const SLOWED: Record<Pause["over"], string> = {
  minute: "This project is slowed: it sent too much in one minute. The rest follows in a moment.",
  day: "This project is slowed: it has used its share of today's quota. It gets a turn every 10 minutes until midnight, UTC.",
};

export function renderSlowed({ over }: Pause, machine: string, ping: string[]): Message {
  const top = `🐢 **${SLOWED[over]}** ${ping.map(mention).join(" ")}`;
  const remedy = `The last to send was ${code(machine)}. If an agent is in a loop, \`/stop\` it or turn \`/auto\` off. \`/machines\` revokes a machine.`;
  return quiet(lines(top, remedy), { fallback: top, ping });
}
