import { invalidInput } from "./errors";
import { parseSelector } from "./labels";
import type { Labels } from "./types";

const DEFAULT_PAGE_SIZE = 25;
const MAX_PAGE_SIZE = 50;

/** A list is narrowed by those of these parameters that its items have as a field. */
const FILTERS = ["name", "status", "type", "architecture", "fingerprint"] as const;
const SORT_KEYS = ["id", "name", "created", "command", "status", "started", "finished"] as const;

type Field = (typeof FILTERS)[number] | (typeof SORT_KEYS)[number];

export type Listable = Partial<Record<Field, string | number | null>> & { labels?: Labels };

/** Filters, sorts and pages. Pages are cut by offset, so a deletion shifts the later ones. */
export function selectPage<T extends Listable>(
  items: readonly T[],
  query: URLSearchParams,
): { page: T[]; meta: object } {
  const selected = sorted(filtered(items, query), query.getAll("sort"));
  const page = positiveInteger(query, "page") ?? 1;
  const size = Math.min(positiveInteger(query, "per_page") ?? DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE);
  const lastPage = Math.max(1, Math.ceil(selected.length / size));
  const pagination = {
    page,
    per_page: size,
    previous_page: page > 1 ? page - 1 : null,
    next_page: page < lastPage ? page + 1 : null,
    last_page: lastPage,
    total_entries: selected.length,
  };
  return { page: selected.slice((page - 1) * size, page * size), meta: { pagination } };
}

function filtered<T extends Listable>(items: readonly T[], query: URLSearchParams): T[] {
  const matches = parseSelector(query.get("label_selector") ?? "");
  let result = items.filter(({ labels }) => !labels || matches(labels));
  for (const field of FILTERS) {
    const wanted: unknown[] = query.getAll(field).filter((value) => value !== "");
    if (wanted.length === 0) continue;
    result = result.filter((item) => !(field in item) || wanted.includes(item[field]));
  }
  return result;
}

function sorted<T extends Listable>(items: T[], criteria: string[]): T[] {
  // Sorting is stable, so the criterion that is applied last decides first.
  for (const criterion of criteria.toReversed()) {
    const [name, direction = "asc"] = criterion.split(":");
    const key = SORT_KEYS.find((candidate) => candidate === name);
    if (!key || !["asc", "desc"].includes(direction)) {
      throw invalidInput("sort", `cannot sort by "${criterion}"`);
    }
    const sign = direction === "asc" ? 1 : -1;
    items.sort((a, b) => {
      const [left, right] = [a[key] ?? "", b[key] ?? ""];
      return left === right ? 0 : left < right ? -sign : sign;
    });
  }
  return items;
}

/** Like Hetzner, it takes 0 as not given. */
function positiveInteger(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name) ?? "0";
  if (!/^\d{1,9}$/.test(text)) throw invalidInput(name, "must be a positive integer");
  return Number(text) || undefined;
}
