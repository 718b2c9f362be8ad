/** One line of the table. */
export interface Figure {
  readonly what: string;
  readonly figure: string;
  /** A baseline has none. */
  readonly target?: string;
  readonly met?: boolean;
}

export const format = (value: number, digits = 0): string =>
  value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });

export function atMost(what: string, value: number, limit: number): Figure {
  return { what, figure: format(value), target: `≤ ${format(limit)}`, met: value <= limit };
}

export function ratioAtMost(what: string, ms: number, baseMs: number, limit: number): Figure {
  const seconds = (each: number) => `${format(each / 1000, each < 100_000 ? 1 : 0)} s`;
  return {
    what,
    figure: `${format(ms / baseMs, 2)} × (${seconds(ms)} / ${seconds(baseMs)})`,
    target: `≤ ${limit} ×`,
    met: ms / baseMs <= limit,
  };
}

/** A Markdown table that also lines up in a terminal. */
export function table(figures: readonly Figure[]): string {
  const rows = [
    ["", "Figure", "Target", "Met"],
    ...figures.map(({ what, figure, target = "", met }) => {
      const verdict = met === undefined ? "" : met ? "yes" : "NO";
      return [what, figure, target, verdict];
    }),
  ];
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const rule = widths.map((width) => "-".repeat(width));
  return [rows[0], rule, ...rows.slice(1)]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`)
    .join("\n");
}
