const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
] as const;

/** How long ago, as in `45s` or `3d`. */
export function age(time: unknown): string | undefined {
  const seconds = Math.max(0, (Date.now() - Date.parse(String(time))) / 1000);
  if (Number.isNaN(seconds)) return undefined;
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;
}
