export type Scores = readonly (number | boolean)[];

/** Sorts by one score after another, lowest first. `false` comes before `true`. */
export function sortBy<T>(items: readonly T[], scores: (item: T) => Scores): T[] {
  const scored = items.map((item) => ({ item, scores: scores(item) }));
  scored.sort((a, b) => compare(a.scores, b.scores));
  return scored.map(({ item }) => item);
}

function compare(a: Scores, b: Scores): number {
  for (let at = 0; at < a.length; at++) {
    const [first, second] = [Number(a[at]), Number(b[at])];
    if (first !== second) return first - second;
  }
  return 0;
}
