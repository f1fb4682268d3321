const ROOT_FOLDER =
  /^\/+(?:s?bin|usr|etc|tmp|var|opt|dev|mnt|run|srv|proc|root|home|users|volumes|library|applications|private|system|windows)\//i;
const HOST_OR_FILE = /\.(?:[a-z]{1,12}|xn--[a-z\d-]{1,59}|ps1|p12)\.?$|^\d+(?:\.\d+){1,3}$|^\.+$/i;

function count(text: string, pattern: RegExp): number {
  return text.match(pattern)?.length ?? 0;
}

/** Generated text keeps switching between digits, small letters and capitals. Words seldom do. */
export function looksRandom(value: string): boolean {
  return value.length >= 16 && count(value, /[a-z]+|[A-Z]+|\d+/g) > value.length / 4;
}

/** As against a word that was put between a key's armour. */
export function isKeyMaterial(value: string): boolean {
  return looksRandom(value) || value.length >= 60 || value.endsWith("=");
}

/** Base64 has slashes too, but few, and about as many capitals as small letters. */
export function looksLikePath(value: string): boolean {
  if (/^(?:~|\.{1,2}|[a-z]:)[\\/]|^[a-z]{2,12}:\/\//i.test(value)) return true;
  if (!value.includes("/")) return false;
  if (value.length < 20 || !/^[\w+/=-]+$/.test(value) || ROOT_FOLDER.test(value)) return true;
  const rarerCase = Math.min(count(value, /[A-Z]/g), count(value, /[a-z]/g));
  return (
    !looksRandom(value) ||
    rarerCase < value.length / 8 ||
    count(value, /\//g) > value.length / 10 + 2
  );
}

export function looksLikePlace(value: string): boolean {
  return HOST_OR_FILE.test(value) || looksLikePath(value);
}

const REFERENCE = /^(?:\$[{(a-z_]|\$\d$|%[a-z_]\w*%|%[s(]|![a-z_]\w*!|#?\{|[<[]|\\\$)/i;
const STAND_IN =
  /^(?:true|false|null|nil|none|undefined|\W+)$|^(?:your|insert|replace)[-_ ]|[-_]here$|^(?:\w{1,12}[-_]){0,3}(?:x{3,}|\.{3})$|^(?:redacted|placeholder)$/i;

/** A variable, a template's hole or a word that stands where the secret will go. */
export function isPlaceholder(value: string): boolean {
  return REFERENCE.test(value) || STAND_IN.test(value);
}
