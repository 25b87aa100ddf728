/** Kubernetes' quantities. The official client's reader throws on 1.5Gi. */

const QUANTITY = /^\+?(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([-+]?\d{1,3}))?$/;
const BINARY_PREFIXES = "KMGTPE";
const DECIMAL_PREFIXES = "num kMGTPE";

/** In thousandths, rounded up as the API server stores it. NaN for what is not a quantity of a resource. */
export function thousandthsOf(quantity: unknown): number {
  const match =
    typeof quantity === "string" || typeof quantity === "number" ? QUANTITY.exec(`${quantity}`.trim()) : null;
  if (!match) return Number.NaN;
  const [, whole = "", fraction = "", binary, decimal, exponent = "0"] = match;
  // In floating point, 1.1 * 1000 would round up to 1101.
  const digits = BigInt(whole + fraction) << BigInt(binary ? 10 * (BINARY_PREFIXES.indexOf(binary) + 1) : 0);
  const power = 3 - fraction.length + (decimal ? 3 * DECIMAL_PREFIXES.indexOf(decimal) - 9 : Number(exponent));
  const scale = 10n ** BigInt(Math.abs(power));
  return Number(power >= 0 ? digits * scale : (digits + scale - 1n) / scale);
}
