// Kubernetes quantities, in thousandths of a unit: the precision that the API server keeps.
// They are bigints because a pod that fills a node to the last byte still fits.

const POWERS_OF_TEN: Record<string, number> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};
const POWERS_OF_1024 = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const QUANTITY =
  /^\+?(?=\.?\d)(\d{0,40})(?:\.(\d{0,40}))?(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d{1,2}))?$/;

/** One core, byte or device. */
export const UNIT = 1000n;

export function isQuantity(text: string): boolean {
  return QUANTITY.test(text);
}

/** Reads text such as `500m`, `1.5Gi` or `1e3`, rounding up as the API server does. */
export function parseQuantity(text: string): bigint {
  const match = QUANTITY.exec(text);
  if (!match) throw new RangeError(`"${text}" is not a quantity`);
  const [, whole = "", fraction = "", binary = "", decimal = "", exponent = "0"] = match;
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(POWERS_OF_1024.indexOf(binary) + 1);
  const shift = (POWERS_OF_TEN[decimal] ?? Number(exponent)) - fraction.length + 3;
  const scale = 10n ** BigInt(Math.abs(shift));
  return shift >= 0 ? digits * scale : divideUp(digits, scale);
}

/** Writes an amount of a resource exactly, in the largest usual unit that allows it. */
export function formatQuantity(resource: string, amount: bigint): string {
  if (amount % UNIT !== 0n) return `${amount}m`;
  const units = amount / UNIT;
  if (units === 0n || !/^(memory$|ephemeral-storage$|hugepages-)/.test(resource)) return `${units}`;
  const suffix = ["Ti", "Gi", "Mi", "G", "M", "Ki", "k"].find(
    (candidate) => amount % parseQuantity(`1${candidate}`) === 0n,
  );
  return suffix ? `${amount / parseQuantity(`1${suffix}`)}${suffix}` : `${units}`;
}

export function divideUp(dividend: bigint, divisor: bigint): bigint {
  return (dividend + divisor - 1n) / divisor;
}
