/** Reads and writes Kubernetes' notation for amounts, such as `500m` and `1.5Gi`. */

export interface Amount {
  /** Kubernetes rounds to billionths, so this is exact. */
  nanos: bigint;
  /** Whether it is written in powers of 1,024. */
  isBinary: boolean;
}

export const ONE = 10n ** 9n;

// Most characters in an amount, and its largest exponent. This bounds the cost of arithmetic.
const MAX_QUANTITY_DIGITS = 100;
const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NOTATION = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d+)|([numkMGTPE]?))$/;
const MAX_BINARY = (2n ** 63n - 1n) * ONE;

export function parseAmount(text: string): Amount | undefined {
  const parts = text !== "" && text.length <= MAX_QUANTITY_DIGITS && NOTATION.exec(text);
  if (!parts) return undefined;
  const [, sign, whole, fraction = "", binary = "", exponent = "0", decimal = ""] = parts;
  if (Math.abs(Number(exponent)) > MAX_QUANTITY_DIGITS) return undefined;

  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY.indexOf(binary));
  const power = DECIMAL.indexOf(decimal) * 3 + Number(exponent) - fraction.length;
  const scale = 10n ** BigInt(Math.abs(power));
  // Kubernetes rounds away from zero, and caps only binary amounts.
  const rounded = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  const size = binary && rounded > MAX_BINARY ? MAX_BINARY : rounded;
  return { nanos: sign === "-" ? -size : size, isBinary: binary !== "" };
}

/** A whole number with the largest suffix that loses nothing, so `1.5Gi` is `1536Mi`. */
export function formatAmount({ nanos, isBinary }: Amount): string {
  if (nanos === 0n) return "0";
  const [suffixes, base, smallest] = isBinary && nanos % ONE === 0n ? [BINARY, 1024n, ONE] : [DECIMAL, 1000n, 1n];
  const unit = (place: number): bigint => smallest * base ** BigInt(place);
  const largest = suffixes.findLastIndex((_, place) => nanos % unit(place) === 0n);
  return `${nanos / unit(largest)}${suffixes[largest]}`;
}
