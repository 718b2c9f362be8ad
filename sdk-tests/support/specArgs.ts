// Valid args to vary, for the tests of validation.

import { expect } from "chai";
import { DISTRIBUTIONS } from "../../src/bootstrap";
import { parseGroup } from "../../src/validate/parse";
import type { GroupSpec } from "../../src/model/types";

export const SECRET = "s3cr3t-Do-Not-Print";

export const KUBECONFIG = `apiVersion: v1
kind: Config
current-context: default
contexts:
  - name: default
    context: { cluster: default, user: admin }
clusters:
  - name: default
    cluster:
      server: https://127.0.0.1:6443
users:
  - name: admin
    user:
      token: ${SECRET}
`;

export const CLUSTER = {
  name: "prod",
  kubeconfig: KUBECONFIG,
  kubernetesVersion: "1.34.3",
  bootstrap: { k3s: { server: "https://10.0.0.2:6443", token: SECRET } },
};

export interface Changes {
  readonly cluster?: Record<string, unknown>;
  readonly [key: string]: unknown;
}

export function argsWith({ cluster, ...group }: Changes = {}) {
  return { cluster: { ...CLUSTER, ...cluster }, serverType: "cpx32", location: "nbg1", ...group };
}

export function accepted(changes?: Changes): GroupSpec {
  const { parsed, issues } = parseGroup("workers", argsWith(changes), DISTRIBUTIONS);
  expect(issues).to.deep.equal([]);
  return parsed as GroupSpec;
}

export const joining = (bootstrap: unknown): Changes => ({ cluster: { bootstrap } });
export const bootstrapOf = (bootstrap: unknown) => accepted(joining(bootstrap)).bootstrap;

/** Expects this one fault, and no credential in it. */
export function expectIssue(changes: Changes, path: string, message: RegExp): void {
  const { issues } = parseGroup("workers", argsWith(changes), DISTRIBUTIONS);
  expect(
    issues.map((issue) => issue.path),
    JSON.stringify(issues),
  ).to.deep.equal([path]);
  expect(issues[0]?.message).to.match(message);
  expect(JSON.stringify(issues).toLowerCase()).not.to.contain(SECRET.toLowerCase());
}

export type Refusal = readonly [rule: string, changes: Changes, path: string, message: RegExp];

export function itRefuses(refusals: readonly Refusal[]): void {
  for (const [rule, changes, path, message] of refusals) {
    it(`refuses ${rule}`, () => expectIssue(changes, path, message));
  }
}
