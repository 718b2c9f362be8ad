/** Sorts by one score after another, lowest first. `false` comes before `true`. */
export function sortBy<T>(items: readonly T[], scores: (item: T) => (number | boolean)[]): T[] {
  const scored = items.map((item) => ({ item, scores: scores(item).map(Number) }));
  scored.sort((a, b) => {
    const at = a.scores.findIndex((score, index) => score !== b.scores[index]);
    return (a.scores[at] ?? 0) - (b.scores[at] ?? 0);
  });
  return scored.map(({ item }) => item);
}
