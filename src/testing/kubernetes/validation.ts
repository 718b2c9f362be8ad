import type { KubeObject, Lease, Node } from "./objects";
import { isLabelKey, isLabelValue, isSubdomain } from "./selectors";
import { badRequest, invalid } from "./status";

type ThrowInvalid = (field: string, why: string) => never;

const EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
const MICRO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}(Z|[+-]\d\d:\d\d)$/;

/** Throws what the real server answers to an object that it will not store. */
export function validate(kind: string, object: KubeObject, previous?: KubeObject): void {
  const { name, labels = {}, annotations = {} } = object.metadata;
  const throwInvalid: ThrowInvalid = (field, why) => {
    throw invalid(kind, name, field, why);
  };
  if (!name || !isSubdomain(name)) throwInvalid("metadata.name", `Invalid value: "${name}"`);
  for (const [key, value] of Object.entries(labels)) {
    if (typeof value !== "string" || !isLabelKey(key) || !isLabelValue(value)) {
      throwInvalid("metadata.labels", `Invalid value: "${key}=${value}"`);
    }
  }
  for (const [key, value] of Object.entries(annotations)) {
    if (typeof value !== "string" || !isLabelKey(key.toLowerCase())) {
      throwInvalid("metadata.annotations", `Invalid value: "${key}"`);
    }
  }
  if (kind === "Node") validateNode(object, previous, throwInvalid);
  if (kind === "Lease") validateLease(object, throwInvalid);
}

function validateNode(node: Node, previous: Node | undefined, throwInvalid: ThrowInvalid): void {
  const seen = new Set<string>();
  for (const { key, value = "", effect } of node.spec?.taints ?? []) {
    if (!isLabelKey(key) || !isLabelValue(value) || !EFFECTS.includes(effect)) {
      throwInvalid("metadata.taints", `Invalid value: "${key}=${value}:${effect}"`);
    }
    if (seen.has(`${key}:${effect}`)) {
      throwInvalid(
        "metadata.taints",
        "Duplicate value: taints must be unique by key and effect pair",
      );
    }
    seen.add(`${key}:${effect}`);
  }
  if (previous?.spec?.providerID && previous.spec.providerID !== node.spec?.providerID) {
    const why = 'Forbidden: node updates may not change providerID except from "" to valid';
    throwInvalid("spec.providerID", why);
  }
}

function validateLease({ spec = {} }: Lease, throwInvalid: ThrowInvalid): void {
  for (const time of [spec.acquireTime, spec.renewTime]) {
    if (time && !MICRO_TIME.test(time)) {
      throw badRequest(`parsing time "${time}" as "2006-01-02T15:04:05.000000Z07:00"`);
    }
  }
  if ((spec.leaseDurationSeconds ?? 1) <= 0) {
    throwInvalid("spec.leaseDurationSeconds", "Invalid value: must be greater than 0");
  }
}
