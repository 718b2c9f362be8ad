import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "./objects";
import { keyOf } from "./objects";
import { alreadyExists } from "./status";
import type { Store } from "./store";
import { Collection } from "./store";

/** What a CustomResourceDefinition says of its kind. */
export interface KindOptions {
  /** Such as `postgresql.cnpg.io/v1`. */
  readonly apiVersion: string;
  readonly kind: string;
  /** @default the kind in lower case, with an "s" */
  readonly plural?: string;
  /** @default true */
  readonly namespaced?: boolean;
}

/** An object of a custom kind. */
export interface CustomObject extends KubeObject {
  readonly [field: string]: unknown;
}

/** The objects of a custom kind. A namespaced one that names no namespace is in `default`. */
export interface CustomKind {
  /** Creates or replaces an object. A change outside `metadata` and `status` raises its generation. */
  put(object: CustomObject): CustomObject;
  /** Removes an object, if it exists. */
  remove(name: string, namespace?: string): void;
  /** Removes the kind with its objects, as deleting its definition does. */
  undefine(): void;
}

function nextGeneration(previous: CustomObject | undefined, next: CustomObject): number {
  const desired = ({ metadata, status, ...rest }: CustomObject): object => rest;
  const isSame = previous && isDeepStrictEqual(desired(previous), desired(next));
  return (previous?.metadata.generation ?? 0) + (isSame ? 0 : 1);
}

export function defineKind(store: Store, options: KindOptions): CustomKind {
  const { apiVersion, kind, plural = `${kind.toLowerCase()}s`, namespaced = true } = options;
  if (store.served(apiVersion).some((each) => each.kind === kind || each.plural === plural)) {
    throw alreadyExists("customresourcedefinitions", plural);
  }
  const objects = new Collection<KubeObject>(store, kind, apiVersion, plural, namespaced);
  store.customCollections.add(objects);
  const scoped = (namespace = "default"): string | undefined =>
    namespaced ? namespace : undefined;

  return {
    put(object) {
      const metadata = { ...object.metadata, namespace: scoped(object.metadata.namespace) };
      if (metadata.namespace) store.ensureNamespace(metadata.namespace);
      const draft = { apiVersion, kind, ...object };
      const previous = objects.get(keyOf(metadata)) as CustomObject | undefined;
      const generation = nextGeneration(previous, draft);
      return objects.put({ ...draft, metadata: { ...metadata, generation } }) as CustomObject;
    },
    remove: (name, namespace) => objects.remove(keyOf({ name, namespace: scoped(namespace) })),
    undefine() {
      for (const { metadata } of objects.all()) objects.remove(keyOf(metadata));
      store.customCollections.delete(objects);
    },
  };
}
