const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";

/** Random rather than counted, so that an old button can never name a newer row. */
export function newId(): string {
  const bytes = [...crypto.getRandomValues(new Uint8Array(12))];
  return bytes.map((byte) => ALPHABET.charAt(byte % ALPHABET.length)).join("");
}
