// Discord's Markdown differs from an agent's, so a reply is parsed and written anew. `flatten`
// turns it into blocks of unescaped text, `pack` cuts those into messages, and `markup` escapes
// each piece and closes whatever it opens.
import { graphemeStart } from "./breaks.ts";
import { blocksOf } from "./flatten.ts";
import { pack } from "./pack.ts";

export interface Prose {
  parts: string[];
  /** False if `parts` is only a preview. The caller then attaches the original as a file. */
  whole: boolean;
}

/** Markup and padding shrink when rendered, so this much source is read for each unit of output. */
const SOURCE_PER_UNIT = 3;

/** An agent's Markdown as Discord messages, each at most `room` UTF-16 units long. */
export function renderProse(markdown: string, options: { room: number; maxParts?: number }): Prose {
  const { room, maxParts = 1 } = options;
  const source = withoutBlankEdges(markdown);
  if (source === "") return { parts: [], whole: true };
  if (source.length <= room * maxParts * SOURCE_PER_UNIT) {
    const parts = take(pack(blocksOf(source), room, "tidy"), maxParts + 1);
    if (parts.length <= maxParts) return { parts, whole: true };
  }
  const limit = room * SOURCE_PER_UNIT;
  const start = source.slice(0, graphemeStart(source, 0, limit) || limit);
  return { parts: take(pack(blocksOf(start), room, "full"), 1), whole: false };
}

/** Keeps the first line's indentation, which may make it code. */
function withoutBlankEdges(text: string): string {
  const first = text.length - text.trimStart().length;
  const lineStart = text.lastIndexOf("\n", first) + 1;
  return text.slice(Math.max(lineStart, first - 80)).trimEnd();
}

function take(parts: Iterable<string>, amount: number): string[] {
  const taken: string[] = [];
  for (const part of parts) if (taken.push(part) >= amount) break;
  return taken;
}
