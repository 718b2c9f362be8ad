import type { HttpRequest, HttpResponse } from "../http";
import type { Budgets } from "./budgets";
import { discover } from "./discovery";
import { Lists } from "./lists";
import type { KubeObject, Pod } from "./objects";
import { keyOf } from "./objects";
import { parseFilter } from "./selectors";
import { badRequest, notFound, StatusError } from "./status";
import type { Collection, Store } from "./store";
import { Watches } from "./watches";
import type { DeleteOptions } from "./writes";
import { checkPreconditions, create, deletePod, isJsonObject, mergePatch, update } from "./writes";

/** One attempt to evict a pod that exists. */
export interface EvictionRecord {
  /** When it arrived. */
  readonly at: number;
  /** The pod as it was before. */
  readonly pod: Pod;
  /** 201 when it was accepted, 429 when a budget refused it. */
  readonly status: number;
}

interface Target {
  readonly collection: Collection<KubeObject>;
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
  readonly query: URLSearchParams;
}

const PATH =
  /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(?:\/(status|eviction))?$/;
const JSON_TYPE = { "content-type": "application/json" };
const MERGE_PATCH = "application/merge-patch+json";
const SUCCESS = { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success" };

export function respond(status: number, body: object): HttpResponse {
  return { status, headers: JSON_TYPE, body: [JSON.stringify(body)] };
}

function parseBody({ body }: HttpRequest): Record<string, unknown> {
  try {
    const parsed: unknown = JSON.parse(body || "{}");
    if (isJsonObject(parsed)) return parsed;
  } catch {
    // Refused below, like any other body that is no object.
  }
  throw badRequest("the body of the request is not a JSON object");
}

function draftOf(body: unknown, { namespace }: Target): KubeObject {
  const { metadata, ...rest } = body as KubeObject;
  if (namespace && (metadata?.namespace ?? namespace) !== namespace) {
    throw badRequest("the namespace of the provided object does not match the request's");
  }
  return { ...rest, metadata: { ...metadata, namespace } };
}

function typed({ kind, apiVersion }: Collection<KubeObject>, object: KubeObject): object {
  return { kind, apiVersion, ...object };
}

function unsupported(method: string): StatusError {
  return new StatusError(405, "MethodNotAllowed", `the simulator does not allow ${method} here`);
}

/** The REST interface to the store. */
export class Api {
  readonly evictions: EvictionRecord[] = [];
  readonly lists: Lists;
  readonly watches: Watches;

  constructor(
    private readonly store: Store,
    private readonly budgets: Budgets,
    private readonly version: () => string,
  ) {
    this.lists = new Lists(store);
    this.watches = new Watches(store);
  }

  handle(request: HttpRequest): HttpResponse {
    try {
      const { pathname, searchParams } = new URL(request.path, "http://kubernetes");
      if (/^\/version\/?$/.test(pathname)) return respond(200, this.versionInfo());
      const discovery = request.method === "GET" && discover(this.store, pathname);
      if (discovery) return discovery;
      const target = this.route(pathname, searchParams);
      return target.name === undefined
        ? this.onCollection(request, target)
        : this.onObject(request, target, target.name);
    } catch (error) {
      if (error instanceof StatusError) return respond(error.code, error);
      throw error;
    }
  }

  private versionInfo(): object {
    const version = this.version().replace(/^v/, "");
    const [major, minor] = version.split(".");
    return { major, minor, gitVersion: `v${version}`, platform: "linux/amd64" };
  }

  private route(path: string, query: URLSearchParams): Target {
    const [, core, group, namespace, plural, name, subresource] = PATH.exec(path) ?? [];
    const collection = this.store
      .served(core ?? group ?? "")
      .find((each) => each.plural === plural);
    if (!collection || (namespace && !collection.namespaced)) {
      throw new StatusError(404, "NotFound", "the server could not find the requested resource");
    }
    return { collection, namespace, name, subresource, query };
  }

  private onCollection(request: HttpRequest, target: Target): HttpResponse {
    const { collection, namespace, query } = target;
    if (request.method === "POST" && collection.namespaced === (namespace !== undefined)) {
      return this.create(request, target);
    }
    if (request.method !== "GET") throw unsupported(request.method);
    if (!["true", "1"].includes(query.get("watch") ?? "")) {
      return respond(200, this.lists.page(collection, query, namespace));
    }
    const selects = parseFilter(query, namespace);
    const body = this.watches.open(collection, selects, query, request.signal);
    return { status: 200, headers: JSON_TYPE, body };
  }

  private onObject(request: HttpRequest, target: Target, name: string): HttpResponse {
    const { collection, namespace, subresource } = target;
    const { method } = request;
    const current = collection.get(keyOf({ namespace, name }));
    if (!current && method === "PUT" && collection.kind === "Lease") {
      // Leases can be created by an update, unless it names the uid of one that is gone.
      const { uid } = draftOf(parseBody(request), target).metadata;
      checkPreconditions("Lease", { metadata: { name } }, { preconditions: { uid } });
      return this.create(request, target);
    }
    if (!current) throw notFound(collection.plural, name);
    if (subresource === "eviction") {
      if (method !== "POST" || collection.kind !== "Pod") throw unsupported(method);
      return this.evict(current as Pod, parseBody(request));
    }
    const write = (body: unknown): HttpResponse => {
      const written = update(collection, current, draftOf(body, target), subresource);
      return respond(200, typed(collection, written));
    };
    switch (method) {
      case "GET":
        return respond(200, typed(collection, current));
      case "PUT": {
        const { uid } = draftOf(parseBody(request), target).metadata;
        checkPreconditions(collection.kind, current, { preconditions: { uid } });
        return write(parseBody(request));
      }
      case "PATCH":
        if (!request.headers["content-type"]?.startsWith(MERGE_PATCH)) {
          const message = `the simulator accepts only ${MERGE_PATCH}`;
          throw new StatusError(415, "UnsupportedMediaType", message);
        }
        return write(mergePatch(current, parseBody(request)));
      case "DELETE":
        return this.delete(target, current, parseBody(request));
      default:
        throw unsupported(method);
    }
  }

  private create(request: HttpRequest, target: Target): HttpResponse {
    const created = create(this.store, target.collection, draftOf(parseBody(request), target));
    return respond(201, typed(target.collection, created));
  }

  private delete(target: Target, current: KubeObject, options: DeleteOptions): HttpResponse {
    const { collection, query } = target;
    const { name, uid } = current.metadata;
    const key = keyOf(current.metadata);
    checkPreconditions(collection.kind, current, options);
    if (collection.kind !== "Pod") {
      collection.remove(key);
      return respond(200, { ...SUCCESS, details: { name, kind: collection.plural, uid } });
    }
    const grace = options.gracePeriodSeconds ?? query.get("gracePeriodSeconds");
    deletePod(this.store, current as Pod, grace === null ? undefined : Number(grace));
    return respond(200, typed(collection, collection.get(key) ?? current));
  }

  private evict(
    pod: Pod,
    eviction: Partial<KubeObject> & { deleteOptions?: DeleteOptions },
  ): HttpResponse {
    const { metadata, deleteOptions = {} } = eviction;
    if (metadata?.name !== pod.metadata.name) {
      throw badRequest("name in URL does not match name in Eviction object");
    }
    const at = this.store.clock.now();
    try {
      this.budgets.checkEviction(pod);
      checkPreconditions("Pod", pod, deleteOptions);
    } catch (error) {
      this.evictions.push({ at, pod, status: (error as StatusError).code });
      throw error;
    }
    this.evictions.push({ at, pod, status: 201 });
    deletePod(this.store, pod, deleteOptions.gracePeriodSeconds);
    return respond(201, { ...SUCCESS, code: 201 });
  }
}
