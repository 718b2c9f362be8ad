import { z } from "zod";
import { MINUTE, type Clock } from "../clock";
import { exchange, type Reply } from "../http/exchange";
import { retry } from "../http/retry";
import type { Transport } from "../http/transport";
import { CodedError } from "../../model/errors";
import { RateBudget } from "./budget";
import { hasCode, isTransient, refused, unanswered, withCorrelationId } from "./errors";
import { pagination } from "./schemas";

export type Query = Readonly<Record<string, string | readonly string[] | undefined>>;

export interface Call {
  readonly method?: "GET" | "POST" | "PUT" | "DELETE";
  readonly path: string;
  readonly query?: Query;
  readonly body?: unknown;
  readonly signal?: AbortSignal;
  /** Called after each failed attempt that is worth another. */
  readonly onTransient?: () => void;
  /** For a request that would do harm if it came twice, or late. */
  readonly isSentOnce?: boolean;
}

export interface ApiOptions {
  /** How long a request is retried. */
  readonly patienceMs?: number;
  /** How long each attempt waits for its reply. */
  readonly timeoutMs?: number;
  /** It ends every call that has no signal of its own. */
  readonly signal?: AbortSignal;
}

interface Page<T> {
  readonly items: T[];
  /** The number of the last page, as far as the reply tells. */
  readonly end: number;
}

export const PAGE_SIZE = 50;
const PATIENCE = 2 * MINUTE;

/**
 * `/actions` has a rate limit of its own. Which limit a resource's actions count against is not
 * documented, so they go by the headers of their own replies too.
 */
type Endpoints = "actions" | "resourceActions" | "resources";

function endpointsOf({ path }: Call): Endpoints {
  if (path.startsWith("/actions")) return "actions";
  return path.includes("/actions") ? "resourceActions" : "resources";
}

/** Requests to one Hetzner project: paced, retried, paged and checked. */
export class HetznerApi {
  private readonly budgets: Readonly<Record<Endpoints, RateBudget>>;
  /** Of each list that had several pages, by its collection and query. */
  private readonly lastPages = new Map<string, number>();

  constructor(
    private readonly transport: Transport,
    private readonly token: string,
    readonly clock: Clock,
    private readonly options: ApiOptions = {},
  ) {
    this.budgets = {
      actions: new RateBudget(clock),
      resourceActions: new RateBudget(clock),
      resources: new RateBudget(clock),
    };
  }

  async call<T>(schema: z.ZodType<T>, call: Call): Promise<T> {
    return read(schema, await this.send(call), call);
  }

  /** Like `call`, but undefined when Hetzner says `not_found`. Nothing else means gone. */
  async callIfFound<T>(schema: z.ZodType<T>, call: Call): Promise<T | undefined> {
    try {
      return await this.call(schema, call);
    } catch (error) {
      if (hasCode(error, "not_found")) return undefined;
      throw error;
    }
  }

  /**
   * Every item of a collection such as `servers`, by id.
   *
   * There is no cursor, and a deletion moves later items to earlier pages. Reading from the last
   * page to the first cannot miss an item that existed throughout. Finding the last page costs one
   * request more, unless it is where it was the time before.
   */
  async list<T extends { id: number }>(
    collection: string,
    item: z.ZodType<T>,
    query: Query = {},
    signal?: AbortSignal,
  ): Promise<T[]> {
    const fetchPage = (page: number): Promise<Page<T>> =>
      this.page(collection, item, query, page, signal);
    const key = collection + queryString(query);

    let last = this.lastPages.get(key) ?? 1;
    let { items, end } = await fetchPage(last);
    while (end > last) ({ items, end } = await fetchPage((last = end)));
    if (end > 1) this.lastPages.set(key, end);
    else this.lastPages.delete(key);

    const found = new Map(items.map((entry) => [entry.id, entry]));
    // No page is skipped on the word of one past the end, whose numbers Hetzner does not document.
    for (let page = last - 1; page >= 1; page--) {
      for (const entry of (await fetchPage(page)).items) found.set(entry.id, entry);
    }
    return [...found.values()].sort((a, b) => a.id - b.id);
  }

  /** One page of a collection, by id. An item that is not on it may still exist. */
  async page<T>(
    collection: string,
    item: z.ZodType<T>,
    query: Query,
    page: number,
    signal?: AbortSignal,
  ): Promise<Page<T>> {
    const paging = { sort: "id:asc", per_page: `${PAGE_SIZE}`, page: `${page}` };
    const call = { path: `/${collection}`, query: { ...query, ...paging }, signal };
    const reply = await this.send(call);
    const { next_page, last_page } = read(pagination, reply, call).meta.pagination;
    const items = read(z.object({ [collection]: z.array(item) }), reply, call)[collection] ?? [];
    const end = last_page ?? next_page ?? page;
    return { items, end: next_page === null ? Math.min(end, page) : end };
  }

  private send(call: Call): Promise<Reply> {
    const { method = "GET", signal = this.options.signal } = call;
    const { patienceMs = PATIENCE, timeoutMs } = this.options;
    const request = {
      method,
      path: call.path + queryString(call.query),
      headers: {
        authorization: `Bearer ${this.token}`,
        "content-type": "application/json",
        "user-agent": "pulumi-hcloud-nodegroup",
      },
      body: call.body === undefined ? undefined : JSON.stringify(call.body),
      signal,
    };
    const attempt = async (): Promise<Reply> => {
      const reply = await this.budgets[endpointsOf(call)]
        .spend(() => exchange(this.transport, this.clock, request, timeoutMs), signal)
        .catch((error: unknown) => {
          throw unanswered(describe(call), error);
        });
      if (reply.status >= 300 || reply.json === undefined) throw refused(describe(call), reply);
      return reply;
    };
    if (call.isSentOnce) return attempt();
    const worthRetrying = (error: unknown): boolean => {
      if (isTransient(error)) call.onTransient?.();
      return isTransient(error);
    };
    return retry(this.clock, { patienceMs, isTransient: worthRetrying, signal }, attempt);
  }
}

const describe = ({ method = "GET", path }: Call): string => `${method} ${path}`;

function queryString(query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([key, values = []]) =>
    [values].flat().map((value) => `${key}=${encodeURIComponent(value)}`),
  );
  return pairs.length === 0 ? "" : `?${pairs.join("&")}`;
}

function read<T>(schema: z.ZodType<T>, reply: Reply, call: Call): T {
  const result = schema.safeParse(reply.json);
  if (result.success) return result.data;
  const where = result.error.issues[0]?.path.join(".");
  const problem = `Hetzner's reply to ${describe(call)} is not as expected at "${where}"`;
  throw new CodedError(
    "hetzner-error",
    `${withCorrelationId(problem, reply)}. ` +
      `Check HCLOUD_ENDPOINT, or upgrade this package if the API has changed.`,
  );
}
