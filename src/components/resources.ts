// The two dynamic resources. Their types and names are in users' URNs: never change one.

import * as pulumi from "@pulumi/pulumi";
import { STATE_VERSION, type RolloutInputs, type ServerGroupInputs } from "../provider/state";
import type { RolloutReport, ServerInfo } from "../model/report";
import type { Template } from "../model/types";
import { PACKAGE_DIRECTORY, providerStub } from "./providerStub";

/** Any value may also be the marker of an unknown. */
export type Props<T> = Record<Exclude<keyof T, "stateVersion" | "packageDirectory">, unknown>;

abstract class DynamicResource extends pulumi.CustomResource {
  protected constructor(
    type: "ServerGroup" | "Rollout",
    name: string,
    props: pulumi.Inputs,
    options: pulumi.CustomResourceOptions,
  ) {
    const all = {
      ...props,
      stateVersion: STATE_VERSION,
      packageDirectory: PACKAGE_DIRECTORY,
      __provider: providerStub(type),
    };
    super(`pulumi-nodejs:dynamic/hcloud-nodegroup:${type}`, name, all, options);
  }
}

export class ServerGroup extends DynamicResource {
  declare readonly template: pulumi.Output<Template>;
  declare readonly withdrawn: pulumi.Output<boolean>;
  declare readonly nodesWithoutProviderId: pulumi.Output<readonly string[]>;
  declare readonly clusterUid: pulumi.Output<string>;
  declare readonly canary: pulumi.Output<string | undefined>;

  constructor(
    name: string,
    props: Props<ServerGroupInputs>,
    options: pulumi.CustomResourceOptions,
  ) {
    const outputs = {
      template: undefined,
      withdrawn: undefined,
      nodesWithoutProviderId: undefined,
      clusterUid: undefined,
      canary: undefined,
    };
    super("ServerGroup", name, { ...props, ...outputs }, options);
  }
}

export class Rollout extends DynamicResource {
  declare readonly servers: pulumi.Output<ServerInfo[]>;
  declare readonly lastRollout: pulumi.Output<RolloutReport>;

  constructor(name: string, props: Props<RolloutInputs>, options: pulumi.CustomResourceOptions) {
    super("Rollout", name, { ...props, servers: undefined, lastRollout: undefined }, options);
  }
}
