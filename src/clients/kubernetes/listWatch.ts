import type { ObjectMeta } from "../../model/kubernetes";
import { SECOND, sleep } from "../clock";
import type { KubernetesClient } from "./client";

/** Short, because a watch that hangs looks like a cluster where nothing happens. */
export const WATCH_SECONDS = 30;

/** Where a collection is kept. `T` is an object as the API has it, and `Kept` what is kept of it. */
export interface Cache<T, Kept> {
  readonly trim: (object: T) => Kept;
  readonly replace: (listed: readonly Kept[]) => void;
  readonly store: (object: Kept) => void;
  readonly forget: (object: T) => void;
}

interface WatchEvent<T> {
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "ERROR";
  readonly object: T;
}

/** Keeps a cache of a collection up to date, as client-go's reflector does. */
export class ListWatch<T extends { readonly metadata: ObjectMeta }, Kept> {
  /** False until the first list, and from when a watch breaks until the next. */
  inSync = false;
  private version = "";

  constructor(
    private readonly client: KubernetesClient,
    private readonly path: string,
    private readonly cache: Cache<T, Kept>,
    /** It lists this often where watches fail, as they do for a user who may not watch. */
    private readonly pollEveryMs = SECOND,
  ) {}

  async load(): Promise<void> {
    const { trim, replace } = this.cache;
    const listed: Kept[] = [];
    this.version = await this.client.scan<T>(this.path, {}, (page) =>
      listed.push(...page.map(trim)),
    );
    replace(listed);
    this.inSync = true;
  }

  /** Follows changes until the client's signal aborts, or the API server stays away. */
  async watch(onChange: () => void, watchSeconds = WATCH_SECONDS): Promise<never> {
    const { clock, options } = this.client;
    for (;;) {
      const query = `watch=true&timeoutSeconds=${watchSeconds}`;
      const path = `${this.path}?${query}&resourceVersion=${this.version}`;
      const started = clock.now();
      await this.client
        .stream(path, (watchSeconds + 10) * SECOND, (event) => {
          this.apply(event as WatchEvent<T> | undefined);
          onChange();
        })
        .catch(() => (this.inSync = false));
      await sleep(clock, Math.max(0, started + this.pollEveryMs - clock.now()), options.signal);
      if (!this.inSync) await this.load().then(onChange);
    }
  }

  private apply(event: WatchEvent<T> | undefined): void {
    if (!event || event.type === "ERROR") {
      this.inSync = false;
      return;
    }
    this.version = event.object.metadata.resourceVersion ?? this.version;
    if (event.type === "DELETED") this.cache.forget(event.object);
    else this.cache.store(this.cache.trim(event.object));
  }
}
