import { maskCommand, maskText } from "../bridge/masking/index.ts";
import { AWKWARD, awkward } from "../test/masking/awkward.ts";

const ROUNDS = 5;

/** Processor time, which other work on the machine disturbs less than the clock's. */
function medianMs(mask: (text: string) => unknown, text: string): number {
  mask(text);
  const times = Array.from({ length: ROUNDS }, () => {
    const start = process.cpuUsage();
    mask(text);
    const { user, system } = process.cpuUsage(start);
    return (user + system) / 1000;
  });
  return times.sort((a, b) => a - b)[Math.floor(ROUNDS / 2)] ?? Number.NaN;
}

console.log("| Shape | `maskText` 100 kB | 1 MB | `maskCommand` 100 kB | 1 MB |");
console.log("|---|---|---|---|---|");
for (const [shape, piece] of Object.entries(AWKWARD)) {
  const cells = [maskText, maskCommand].flatMap((mask) =>
    [100_000, 1_000_000].map((size) => medianMs(mask, awkward(piece, size)).toFixed(1)),
  );
  console.log(`| ${[shape, ...cells].join(" | ")} |`);
}
