import type { KubeObject } from "./objects";
import { keyOf } from "./objects";
import { parseFilter, selectedNode } from "./selectors";
import { expired } from "./status";
import type { Collection, Store } from "./store";

interface Snapshot {
  readonly resourceVersion: string;
  readonly items: readonly KubeObject[];
}

/** How many continue tokens stay valid. Older ones expire, as they do after a compaction. */
const TOKENS = 1000;

/** Answers lists. All pages of one list show the objects as they were at the first. */
export class Lists {
  private readonly remainders = new Map<string, Snapshot>();
  private issued = 0;

  constructor(private readonly store: Store) {}

  page(from: Collection<KubeObject>, query: URLSearchParams, namespace?: string): object {
    const given = query.get("continue");
    const snapshot = given ? this.remainders.get(given) : this.snapshot(from, query, namespace);
    if (!snapshot) throw expired("The provided continue parameter is too old.");
    const { items, resourceVersion } = snapshot;
    const limit = Number(query.get("limit")) || items.length;
    const token =
      items.length > limit ? this.keep({ resourceVersion, items: items.slice(limit) }) : undefined;
    return {
      kind: `${from.kind}List`,
      apiVersion: from.apiVersion,
      metadata: { resourceVersion, continue: token },
      items: items.slice(0, limit),
    };
  }

  expire(): void {
    this.remainders.clear();
  }

  private snapshot(
    from: Collection<KubeObject>,
    query: URLSearchParams,
    namespace?: string,
  ): Snapshot {
    const node = from.kind === "Pod" ? selectedNode(query) : undefined;
    const candidates: KubeObject[] = node ? this.store.podsByNode.get(node) : from.all();
    const items = candidates
      .filter(parseFilter(query, namespace))
      .sort((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1));
    return { resourceVersion: String(this.store.version), items };
  }

  private keep(remainder: Snapshot): string {
    const token = (serial: number): string => Buffer.from(`page ${serial}`).toString("base64url");
    this.remainders.set(token(++this.issued), remainder);
    this.remainders.delete(token(this.issued - TOKENS));
    return token(this.issued);
  }
}
