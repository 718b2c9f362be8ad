// Finds the pods in a Kubernetes object of any kind.

import type { z } from "zod";
import { formatPath } from "../validate/check";
import { findWord } from "../validate/fields/scalars";
import { nearest } from "../validate/suggest";
import { metadataSchema, type PodSpec, podSpecSchema } from "./podSpec";

export type Path = readonly PropertyKey[];

/** A Pod, or one pod template of an object. `explainPod` takes it as it takes the object. */
export interface Workload {
  /** Empty where the object has none, like `name` and `namespace`. */
  readonly kind: string;
  readonly name: string;
  readonly namespace: string;
  /** Where the pod's spec is, like `spec.template.spec`. It tells an object's templates apart. */
  readonly path: string;
  readonly podSpec: PodSpec;
  /** Whether each pod gets volumes that its spec does not show, as in a StatefulSet. */
  readonly hasClaimTemplates: boolean;
}

export interface Issue {
  readonly path: Path;
  readonly message: string;
}

const TEMPLATE = ["spec", "template", "spec"];
const BUILT_IN: ReadonlyMap<string, Path> = new Map([
  ["Pod", ["spec"]],
  ["PodTemplate", ["template", "spec"]],
  ["Deployment", TEMPLATE],
  ["StatefulSet", TEMPLATE],
  ["DaemonSet", TEMPLATE],
  ["ReplicaSet", TEMPLATE],
  ["ReplicationController", TEMPLATE],
  ["Job", TEMPLATE],
  ["CronJob", ["spec", "jobTemplate", ...TEMPLATE]],
]);
const KINDS = [...BUILT_IN.keys()];
const OFTEN_MISPLACED = ["nodeSelector", "affinity", "tolerations"];
const MAX_TEMPLATE_DEPTH = 12;

/** The workloads in an object, none if it runs no pod, and what is wrong with them. */
export function findWorkloads(object: object): { workloads: Workload[]; issues: Issue[] } {
  const issues: Issue[] = [];
  const read = <T>(schema: z.ZodType<T>, path: Path): T | undefined => {
    const { data, error } = schema.safeParse(valueAt(object, path));
    for (const issue of error?.issues ?? []) {
      issues.push({ path: [...path, ...issue.path], message: issue.message });
    }
    return data;
  };

  const kind = textAt(object, "kind");
  // Other API groups reuse the built-in kinds' names for objects of other shapes.
  const custom = /\..*\//.test(textAt(object, "apiVersion"));
  const builtIn = custom ? undefined : BUILT_IN.get(findWord(KINDS, kind) ?? "");
  const meant = custom || builtIn ? undefined : nearest(kind, KINDS);
  if (meant) issues.push({ path: ["kind"], message: `${kind} is no kind. Did you mean ${meant}?` });
  const paths = builtIn ? [builtIn] : templatePaths(object, kind);
  if (builtIn) issues.push(...misplaced(object, builtIn));

  const metadata = paths.length > 0 ? read(metadataSchema, ["metadata"]) : undefined;
  const hasClaimTemplates = isObject(valueAt(object, ["spec", "volumeClaimTemplates", 0]));
  const workloads = paths.flatMap((path): Workload[] => {
    const podSpec = read(podSpecSchema, path);
    if (!podSpec || !metadata) return [];
    const { name, generateName, namespace } = metadata;
    return [
      {
        kind,
        name: name || generateName,
        namespace,
        path: formatPath("", path),
        podSpec,
        hasClaimTemplates,
      },
    ];
  });
  return { workloads, issues };
}

/** Where an object of an unknown kind has pod specs. Items of an API list come with no kind. */
function templatePaths(object: object, kind: string): Path[] {
  const isTemplate = (value: unknown): boolean =>
    isObject(valueAt(value, ["spec", "containers", 0]));
  const search = (value: unknown, path: Path): Path[] => {
    if (isTemplate(value) && (path.length > 0 || !kind)) return [[...path, "spec"]];
    if (!isObject(value) || path.length >= MAX_TEMPLATE_DEPTH) return [];
    return Object.entries(value)
      .filter(([key]) => key !== "status")
      .flatMap(([key, child]) =>
        search(child, [...path, Array.isArray(value) ? Number(key) : key]),
      );
  };
  return search(object, []);
}

/** Constraints indented too little or too much, which would otherwise pass for a pod that has none. */
function misplaced(object: object, specPath: Path): Issue[] {
  const containers = valueAt(object, [...specPath, "containers"]);
  const above = specPath.map((_, depth) => specPath.slice(0, depth));
  const below = Array.isArray(containers)
    ? containers.map((_, index) => [...specPath, "containers", index])
    : [];
  return [...above, ...below]
    .flatMap((parent) => OFTEN_MISPLACED.map((key) => [...parent, key]))
    .filter((path) => valueAt(object, path) !== undefined)
    .map((path) => ({ path, message: `belongs under ${formatPath("", specPath)}` }));
}

export function isObject(value: unknown): value is Record<PropertyKey, unknown> {
  return typeof value === "object" && value !== null;
}

function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, key) => (isObject(value) ? value[key] : undefined), root);
}

export function textAt(object: object, key: string): string {
  const value = valueAt(object, [key]);
  return typeof value === "string" ? value.trim() : "";
}
