// The components as a generated SDK declares them: the engine has the plugin construct them.

import fs from "node:fs";
import * as pulumi from "@pulumi/pulumi";
import type { NodeGroup } from "pulumi-hcloud-nodegroup";

const { version } = JSON.parse(fs.readFileSync(`${__dirname}/../../package.json`, "utf8"));

const OUTPUTS = [
  "groupId",
  "servers",
  "nodeSelector",
  "tolerations",
  "serverSelector",
  "memberSelector",
  "userDataHash",
  "autoscalerConfig",
  "autoscalerPools",
  "lastRollout",
];

type Options = pulumi.ComponentResourceOptions;

function remote(type: string, name: string, props: object, options: Options = {}) {
  const token = `hcloud-nodegroup:index:${type}`;
  return new pulumi.ComponentResource(token, name, props, { version, ...options }, true);
}

export function remoteNodeGroup(name: string, args: object, options?: Options): NodeGroup {
  const outputs = Object.fromEntries(OUTPUTS.map((key) => [key, undefined]));
  return remote("NodeGroup", name, { ...outputs, ...args }, options) as NodeGroup;
}

export function remoteAutoscaler(name: string, args: object, options?: Options): pulumi.Resource {
  return remote("ClusterAutoscaler", name, args, options);
}

/** An explicit provider of the plugin. */
export class RemoteProvider extends pulumi.ProviderResource {
  constructor(name: string, options?: pulumi.ResourceOptions) {
    super("hcloud-nodegroup", name, {}, { version, ...options });
  }
}
