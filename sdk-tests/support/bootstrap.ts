import { expect } from "chai";
import { parse } from "yaml";
import { type RenderedUserData, renderUserData } from "../../src/bootstrap";
import type { CustomBootstrap } from "../../src/bootstrap/custom/args";
import type { KubeadmBootstrap } from "../../src/bootstrap/kubeadm/args";
import type { RancherBootstrap } from "../../src/bootstrap/rancher/args";
import type { TalosBootstrap } from "../../src/bootstrap/talos/args";
import type { GroupSpec } from "../../src/model/types";
import type { MaybeUnknown } from "../../src/model/unknown";
import { type Agent, readUserData } from "../../src/testing/agents";

export type Overrides = Partial<
  MaybeUnknown<
    Omit<GroupSpec, "bootstrap"> & {
      bootstrap: RancherBootstrap | KubeadmBootstrap | TalosBootstrap | CustomBootstrap;
    }
  >
>;

export const TALOS_WORKER = `version: v1alpha1
machine:
  type: worker
  token: aaaaaa.machinetoken0000
  kubelet:
    image: ghcr.io/siderolabs/kubelet:v1.34.3
cluster:
  controlPlane:
    endpoint: https://10.0.0.2:6443
  token: bbbbbb.clustertoken0000
`;

export const BOOTSTRAPS = {
  k3s: { kind: "k3s", server: "https://10.0.0.2:6443", token: "K10ab::node:secret", config: {} },
  rke2: { kind: "rke2", server: "https://10.0.0.2:9345", token: "K10ab::node:secret", config: {} },
  kubeadm: {
    kind: "kubeadm",
    endpoint: "10.0.0.2:6443",
    token: "abcdef.0123456789abcdef",
    caCertHashes: [`sha256:${"ab".repeat(32)}`],
    config: {},
  },
  talos: { kind: "talos", machineConfig: TALOS_WORKER },
} as const;

export function talos(machineConfig: string): Overrides {
  return { bootstrap: { kind: "talos", machineConfig } };
}

/** A k3s group, with only the fields that user data depends on. */
export function draftOf(overrides: Overrides): MaybeUnknown<GroupSpec> {
  return {
    bootstrap: BOOTSTRAPS.k3s,
    kubernetesVersion: { major: 1, minor: 34, patch: 3 },
    publicIpv4: true,
    publicIpv6: true,
    externalCloudProvider: false,
    nodeLabels: {},
    taints: [],
    kubeletArgs: {},
    ...overrides,
  } as MaybeUnknown<GroupSpec>;
}

export function rendered(overrides: Overrides): RenderedUserData {
  const { userData, issues } = renderUserData(draftOf(overrides));
  expect(issues).to.deep.equal([]);
  expect(userData).to.be.an("object");
  return userData as RenderedUserData;
}

export function agentOf(userData: string): Agent {
  const agent = readUserData(userData);
  expect(agent, JSON.stringify(agent)).to.have.property("kind");
  return agent as Agent;
}

export function cloudConfigOf(userData: string): any {
  return parse(userData, { version: "1.1" });
}

/** The contents of the file in `write_files` whose path ends like this. */
export function fileIn(userData: string, suffix: string): string {
  return cloudConfigOf(userData).write_files.find((file: any) => file.path.endsWith(suffix))
    .content;
}
