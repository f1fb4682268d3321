import { Lexer, Tokenizer, type MarkedToken, type Token, type Tokens } from "marked";
import { orUndefined } from "../../../../protocol/parse.ts";

const MAX_DEPTH = 8;
const MAX_COLUMNS = 40;
/** How many characters the rules may scan in all. After that, markup is left as text. */
const SCAN_BUDGET = 1_000_000;

/** Bounds marked's rules that recurse or rescan, which could overflow the stack or be slow. */
class BoundedTokenizer extends Tokenizer {
  private depth = 0;
  private budget = SCAN_BUDGET;

  private attempt<T extends Token>(src: string, rule: () => T | undefined): T | undefined {
    if (this.depth >= MAX_DEPTH || this.budget <= 0) return undefined;
    this.depth += 1;
    const token = rule();
    this.depth -= 1;
    this.budget -= token === undefined ? src.length : token.raw.length * 2;
    return token;
  }

  override blockquote(src: string): Tokens.Blockquote | undefined {
    return /^ {0,3}>/.test(src) ? this.attempt(src, () => super.blockquote(src)) : undefined;
  }

  override list(src: string): Tokens.List | undefined {
    return this.rules.block.list.test(src) ? this.attempt(src, () => super.list(src)) : undefined;
  }

  override table(src: string): Tokens.Table | undefined {
    const header = src.slice(0, src.indexOf("\n") + 1);
    return header.split("|", MAX_COLUMNS + 3).length > MAX_COLUMNS + 2
      ? undefined
      : super.table(src);
  }

  override emStrong(
    src: string,
    masked: string,
    before = "",
  ): Tokens.Em | Tokens.Strong | undefined {
    const opens = /^[*_]\S/.test(src) && !(src.startsWith("_") && /[a-z\d]/i.test(before));
    return opens ? this.attempt(src, () => super.emStrong(src, masked, before)) : undefined;
  }

  /** One tilde is far more often "about" or a home folder than a strikethrough. */
  override del(src: string, masked: string, before = ""): Tokens.Del | undefined {
    return src.startsWith("~~")
      ? this.attempt(src, () => super.del(src, masked, before))
      : undefined;
  }

  override link(src: string): Tokens.Link | Tokens.Image | undefined {
    return /^!?\[/.test(src) ? this.attempt(src, () => super.link(src)) : undefined;
  }

  override tag(src: string): Tokens.Tag | undefined {
    return /^<[a-z/!?]/i.test(src) ? this.attempt(src, () => super.tag(src)) : undefined;
  }

  /** HTML is read as paragraphs, so that a fence straight after `<details>` is still code. */
  override html(): undefined {
    return undefined;
  }

  /** Definitions and footnotes stay as written; otherwise an unused one would vanish. */
  override def(): undefined {
    return undefined;
  }

  override reflink(): undefined {
    return undefined;
  }
}

/** Inline content is lexed on demand, so that blocks which are never shown cost little. */
export interface MarkdownLexer {
  blocks(source: string): Token[];
  inline(source: string): Token[];
}

export function createLexer(): MarkdownLexer {
  const lexer = new Lexer({ gfm: true, tokenizer: new BoundedTokenizer() });
  // The lexer throws where no rule matches, and a reply is worth showing regardless.
  const orText = (raw: string, lex: () => Token[]): Token[] =>
    orUndefined(lex) ?? [{ type: "text", raw, text: raw }];
  return {
    blocks: (source) => orText(source, () => lexer.blockTokens(source)),
    inline: (source) => orText(source, () => lexer.inlineTokens(source)),
  };
}

/** Narrows the type: only marked's extensions make other tokens, and we use none. */
export function isBuiltIn(token: Token): token is MarkedToken {
  return typeof token.type === "string";
}
