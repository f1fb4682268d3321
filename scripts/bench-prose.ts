import { renderProse } from "../worker/discord/prose/index.ts";

const ROUNDS = 101;

const SECTION = `## What changed

I moved the **retry** logic into [retry.ts](file:///app/src/retry.ts#L12), so \`send()\` is shorter.

- [x] Back off after a 429
- [ ] Document it, as in [the guide](https://example.com/guide)

\`\`\`ts
export function delay(attempt: number): number {
  return Math.min(2 ** attempt * 100, 30_000);
}
\`\`\`

| Case | Before | After |
|---|---|---|
| Cold | 120 ms | 80 ms |

`;

function medianMs(size: number): number {
  const reply = SECTION.repeat(Math.ceil(size / SECTION.length)).slice(0, size);
  const times = Array.from({ length: ROUNDS }, () => {
    const start = performance.now();
    const { parts, whole } = renderProse(reply, { room: 2000, maxParts: 4 });
    JSON.stringify({ parts, file: whole ? undefined : reply });
    return performance.now() - start;
  });
  return times.sort((a, b) => a - b)[Math.floor(ROUNDS / 2)] ?? Number.NaN;
}

// Otherwise the first size would pay for the compiler's warm-up.
for (let round = 0; round < 5; round += 1) medianMs(100_000);
const small = medianMs(100_000);
const large = medianMs(1_000_000);
console.log(`100 kB reply: ${small.toFixed(2)} ms (median of ${ROUNDS})`);
console.log(`1 MB reply:   ${large.toFixed(2)} ms`);
console.log(`ratio:        ${(large / small).toFixed(1)}`);
