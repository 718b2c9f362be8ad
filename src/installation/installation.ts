// One controller, for every group that would install the same thing.

import { createHash } from "node:crypto";
import { isRecord } from "../validate/check";
import { deployment, SCRIPT } from "./deployment";
import { labelsOf, type InstallationRef, type InstalledObject } from "./objects";
import type { ControllerOptions } from "./options";
import { isProxyVariable } from "./podFields";
import { commonRights } from "./rights";

export interface InstallationSpec {
  /** The controller's code. */
  readonly bundle: string;
  readonly options: ControllerOptions;
  readonly token: string;
  /** Left out for Hetzner's own. */
  readonly endpoint?: string;
}

export interface Installation extends InstallationRef {
  readonly objects: readonly InstalledObject[];
}

/** Its name is a hash of its objects, so no two stacks ever want one name to hold two things. */
export function installationFor(spec: InstallationSpec): Installation {
  const content = JSON.stringify(objectsOf("", spec), withSortedKeys);
  const hash = createHash("sha256").update(content).digest("hex").slice(0, 10);
  const name = `hcloud-nodegroup-${hash}`;
  return { name, namespace: spec.options.namespace, objects: objectsOf(name, spec) };
}

function withSortedKeys(_key: string, value: unknown): unknown {
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

function objectsOf(name: string, spec: InstallationSpec): InstalledObject[] {
  const { bundle, options } = spec;
  const { namespace } = options;
  const metadata = { name, namespace, labels: labelsOf(name) };
  const variables = variablesOf(spec);
  const encoded = Object.entries(variables).map(
    ([key, value]) => [key, Buffer.from(value).toString("base64")] as const,
  );
  return [
    ...commonRights({ name, namespace }),
    { kind: "ServiceAccount", metadata },
    { kind: "Secret", metadata, immutable: true, data: Object.fromEntries(encoded) },
    { kind: "ConfigMap", metadata, immutable: true, data: { [SCRIPT]: bundle } },
    deployment(name, options, Object.keys(variables).sort()),
  ];
}

/** The user's go into the Secret too, since a proxy's address may have a password in it. */
function variablesOf({ options, token, endpoint }: InstallationSpec): Record<string, string> {
  const hasProxy = Object.keys(options.env).some(isProxyVariable);
  return {
    ...(hasProxy && { NODE_USE_ENV_PROXY: "1" }),
    ...options.env,
    HCLOUD_TOKEN: token,
    ...(endpoint && { HCLOUD_ENDPOINT: endpoint }),
  };
}
