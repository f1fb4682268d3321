/** Compares the three numbers of two versions. Text that is no version is older than none. */
export function isOlder(version: string, than: string): boolean {
  const [a, b] = [version, than].map((it) => /^(\d+)\.(\d+)\.(\d+)/.exec(it)?.slice(1).map(Number));
  if (!a || !b) return false;
  const differences = a.map((part, index) => part - (b[index] ?? 0));
  return (differences.find((difference) => difference !== 0) ?? 0) < 0;
}
