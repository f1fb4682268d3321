const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";

/** Random rather than counted, so that an old button can never name a newer row. */
export function newId(): string {
  const bytes = [...crypto.getRandomValues(new Uint8Array(12))];
  return bytes.map((byte) => ALPHABET.charAt(byte % ALPHABET.length)).join("");
}

/** A short id that is the same for the same parts. It guards against accidents, not adversaries. */
export function keyOf(...parts: string[]): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(JSON.stringify(parts))) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return hash.toString(36).padStart(13, "0");
}
