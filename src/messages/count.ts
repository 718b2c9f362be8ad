export const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? "" : "s"}`;

const MAX_NAMES = 10;

/** Names in a row, cut short where a large group would fill the screen. */
export function someOf(names: readonly string[]): string {
  const more = names.length - MAX_NAMES;
  return names.slice(0, MAX_NAMES).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
