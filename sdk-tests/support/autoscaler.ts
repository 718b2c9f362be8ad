// Groups and autoscalers as the pure code sees them, made from args as a user writes them.

import { expect } from "chai";
import type { Group } from "../../src/autoscaler/group";
import type { Setup } from "../../src/autoscaler/review";
import { DISTRIBUTIONS, renderUserData } from "../../src/bootstrap";
import { parseCluster, parseGroup } from "../../src/validate/parse";
import type { Template } from "../../src/model/types";

export function kubeconfigOf(server: string) {
  return JSON.stringify({
    "current-context": "test",
    contexts: [{ name: "test", context: { cluster: "test" } }],
    clusters: [{ name: "test", cluster: { server } }],
  });
}

export const CLUSTER = {
  name: "prod",
  kubeconfig: kubeconfigOf("https://127.0.0.1:1"),
  kubernetesVersion: "1.34.3",
  bootstrap: { k3s: { server: "https://10.0.0.2:6443", token: "the-join-token" } },
};

export const TEMPLATE: Template = {
  userDataHash: "0123abcd",
  offers: [
    { serverType: "cpx32", location: "nbg1", architecture: "x86", cores: 4, memory: 8, disk: 160 },
  ],
  images: { x86: "ubuntu-24.04" },
  sshKeyIds: [],
  publicIpv4: true,
  publicIpv6: true,
  placementGroupIds: [],
};

export const ARM: Partial<Template> = {
  offers: [{ ...TEMPLATE.offers[0], serverType: "cax21", architecture: "arm" }],
  images: { arm: "debian-13" },
};

export function group(
  name: string,
  { cluster, ...args }: Record<string, any> = {},
  template: Partial<Template> = {},
): Group {
  const { parsed, issues } = parseGroup(
    name,
    {
      cluster: { ...CLUSTER, ...cluster },
      serverType: "cpx32",
      location: "nbg1",
      minSize: 0,
      maxSize: 5,
      ...args,
    },
    DISTRIBUTIONS,
  );
  const rendering = renderUserData(parsed);
  expect([...issues, ...rendering.issues]).to.deep.equal([]);
  return {
    name,
    minSize: parsed.minSize as number,
    maxSize: parsed.maxSize as number,
    registers: typeof cluster?.bootstrap?.custom?.userData !== "string",
    parsed,
    userData: rendering.userData,
    groupId: `prod-${name}-abcde`,
    template: { ...TEMPLATE, ...template },
    withdrawn: false,
    nodesWithoutProviderId: [],
  };
}

export function setup(groups: Group[], overrides: Partial<Setup> = {}): Setup {
  const cluster = parseCluster(CLUSTER, DISTRIBUTIONS).parsed;
  return { cluster, groups, release: "1.34.5", token: "the-hetzner-token", ...overrides };
}
