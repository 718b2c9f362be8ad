import type { KubeObject } from "./objects";
import type { Filter } from "./selectors";
import { expired } from "./status";
import type { Change, Collection, Store } from "./store";

const BOOKMARK_INTERVAL = 60_000;
const DEFAULT_TIMEOUT_SECONDS = 1800;

/** Lines that wait for their reader. */
class Stream implements AsyncIterable<string> {
  private lines: string[] = [];
  private open = true;
  private wake = (): void => {};
  readonly cleanups: (() => void)[] = [];

  constructor(private readonly signal: AbortSignal | undefined) {
    const close = (): void => this.close();
    signal?.addEventListener("abort", close);
    this.cleanups.push(() => signal?.removeEventListener("abort", close));
  }

  send(type: string, object: object): void {
    this.lines.push(`${JSON.stringify({ type, object })}\n`);
    this.wake();
  }

  close(): void {
    this.open = false;
    for (const cleanup of this.cleanups.splice(0)) cleanup();
    this.wake();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<string> {
    try {
      for (;;) {
        this.signal?.throwIfAborted();
        if (this.lines.length > 0) yield this.lines.splice(0).join("");
        else if (this.open) await new Promise<void>((resolve) => (this.wake = resolve));
        else return;
      }
    } finally {
      this.close();
    }
  }
}

/** An object that leaves the selection is reported as deleted, and one that enters as added. */
function eventType({ type, object, previous }: Change, selects: Filter): string | undefined {
  const isSelected = selects(object);
  if (!previous || selects(previous) === isSelected) return isSelected ? type : undefined;
  return isSelected ? "ADDED" : "DELETED";
}

/** The open watches. */
export class Watches {
  private readonly streams = new Set<Stream>();

  constructor(private readonly store: Store) {}

  open(
    of: Collection<KubeObject>,
    selects: Filter,
    query: URLSearchParams,
    signal: AbortSignal | undefined,
  ): AsyncIterable<string> {
    const stream = new Stream(signal);
    const since = Number(query.get("resourceVersion"));
    if (since > 0 && since < of.oldestVersion) {
      // The status line has been sent by then, so the 410 comes as an event.
      stream.send("ERROR", expired(`too old resource version: ${since} (${of.oldestVersion})`));
      stream.close();
      return stream;
    }

    const { kind, apiVersion } = of;
    const send = (type: string, object: object): void =>
      stream.send(type, { kind, apiVersion, ...object });
    const report = (change: Change): void => {
      const type = eventType(change, selects);
      if (type) send(type, change.object);
    };
    if (since > 0) of.changesSince(since).forEach(report);
    else for (const object of of.all().filter(selects)) send("ADDED", object);

    const { clock } = this.store;
    const hasBookmarks = query.get("allowWatchBookmarks") === "true";
    const bookmark = (): void => {
      if (!hasBookmarks) return;
      send("BOOKMARK", { metadata: { resourceVersion: String(this.store.version) } });
    };
    const tick = (): void => {
      bookmark();
      stream.cleanups.push(clock.after(BOOKMARK_INTERVAL, tick));
    };
    const timeout = Number(query.get("timeoutSeconds")) || DEFAULT_TIMEOUT_SECONDS;
    this.streams.add(stream);
    if (hasBookmarks) stream.cleanups.push(clock.after(BOOKMARK_INTERVAL, tick));
    stream.cleanups.push(
      of.onChange(report),
      () => this.streams.delete(stream),
      clock.after(timeout * 1000, () => {
        bookmark();
        stream.close();
      }),
    );
    return stream;
  }

  closeAll(): void {
    for (const stream of this.streams) stream.close();
  }
}
