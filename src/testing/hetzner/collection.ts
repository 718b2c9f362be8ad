import { ApiError } from "./errors";

/** The resources of one kind, in the order in which they were added. */
export class Collection<T extends { readonly id: number; readonly name?: string | null }> {
  private readonly items = new Map<number, T>();

  constructor(
    private readonly noun: string,
    items: readonly T[] = [],
  ) {
    for (const item of items) this.add(item);
  }

  get size(): number {
    return this.items.size;
  }

  all(): T[] {
    return [...this.items.values()];
  }

  add(item: T): T {
    this.items.set(item.id, item);
    return item;
  }

  delete(id: number): boolean {
    return this.items.delete(id);
  }

  /** A string is a name, or else an id. */
  find(idOrName: number | string): T | undefined {
    if (typeof idOrName === "number") return this.items.get(idOrName);
    return this.all().find(({ name }) => name === idOrName) ?? this.items.get(Number(idOrName));
  }

  get(idOrName: number | string): T {
    const item = this.find(idOrName);
    if (!item) throw new ApiError("not_found", `${this.noun} '${idOrName}' not found`);
    return item;
  }

  requireFreeName(name: string): void {
    if (this.all().some((item) => item.name === name)) {
      const details = { fields: [{ name: "name" }] };
      throw new ApiError("uniqueness_error", `${this.noun} name is already used`, details);
    }
  }
}
