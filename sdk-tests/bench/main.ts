// `npm run bench [-- row…]`. The method is in docs/benchmarks.md.

import { deletion, idle } from "./controller";
import { table, type Figure } from "./figure";
import { surgeOfOne, turns } from "./growth";
import { memory } from "./memory";
import { missingProvider, openTofu } from "./openTofu";
import { forecast, preview } from "./preview";
import { scale } from "./scale";
import { create, destroy, kopsOrder, rateLimit, rebuild, roll, unchanged } from "./virtual";

interface Row {
  readonly run: () => Promise<Figure[]>;
  /** Its figures depend on the machine and its load, so a miss does not fail the command. */
  readonly varies?: boolean;
  /** Says what it needs and has not been given. */
  readonly missing?: () => string | undefined;
}

const ROWS: Record<string, Row> = {
  create: { run: create },
  unchanged: { run: unchanged },
  roll: { run: roll },
  destroy: { run: destroy },
  rebuild: { run: rebuild },
  "rate-limit": { run: rateLimit },
  turns: { run: turns },
  idle: { run: idle },
  deletion: { run: deletion },
  memory: { run: memory, varies: true },
  "surge-1": { run: surgeOfOne, varies: true },
  scale: { run: scale, varies: true },
  preview: { run: preview, varies: true },
  forecast: { run: forecast, varies: true },
  opentofu: { run: openTofu, varies: true, missing: missingProvider },
  kops: { run: kopsOrder },
};

async function main(asked: string[]): Promise<number> {
  const all = Object.keys(ROWS);
  if (asked.some((name) => !all.includes(name))) {
    console.error(`Usage: npm run bench [-- row…]\nRows: ${all.join(", ")}`);
    return 2;
  }

  const names: string[] = [];
  const leftOut: string[] = [];
  for (const name of asked.length > 0 ? asked : all) {
    const missing = ROWS[name].missing?.();
    if (missing && asked.length > 0) {
      console.error(`The row ${name} cannot run: ${missing}`);
      return 2;
    }
    if (missing) leftOut.push(`The row ${name} was left out: ${missing}`);
    else names.push(name);
  }

  const figures: Figure[] = [];
  let missed = false;
  for (const name of names) {
    const { run, varies } = ROWS[name];
    const started = performance.now();
    process.stderr.write(`${name}… `);
    const own = await run();
    console.error(`${Math.round((performance.now() - started) / 1000)} s`);
    figures.push(...own);
    missed ||= !varies && own.some(({ met }) => met === false);
  }
  console.log(`\n${table(figures)}\n\nHetzner Cloud and the cluster are simulated.`);
  for (const note of leftOut) console.log(note);
  return missed ? 1 : 0;
}

void main(process.argv.slice(2)).then((code) => (process.exitCode = code));
