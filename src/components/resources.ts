// The children that this package serves. Their types and names are in users' URNs: never change one.

import * as pulumi from "@pulumi/pulumi";
import {
  STATE_VERSION,
  type Accepted,
  type CheckedPreflight,
  type ControllerInputs,
  type PreflightInputs,
  type PlacementInputs,
  type RolloutInputs,
  type ServerGroupInputs,
} from "../provider/state";
import type { RolloutReport, ServerInfo } from "../model/report";
import type { ResourceType } from "../model/resourceTypes";
import type { GroupSettings, Template } from "../model/types";
import { childArguments } from "./childKind";
import { PACKAGE_DIRECTORY, providerStub } from "./providerStub";

/** Any value may also be the marker of an unknown. */
export type Props<T> = Record<Exclude<keyof T, "stateVersion" | "packageDirectory">, unknown>;

abstract class Child extends pulumi.CustomResource {
  protected constructor(
    type: ResourceType,
    name: string,
    props: pulumi.Inputs,
    options: pulumi.CustomResourceOptions,
  ) {
    const versioned = { ...props, stateVersion: STATE_VERSION };
    const code = { packageDirectory: PACKAGE_DIRECTORY, __provider: providerStub(type) };
    super(...childArguments({ type, name, props: versioned, code, options }));
  }
}

export class Placement extends Child {
  declare readonly count: pulumi.Output<number>;
  declare readonly owner: pulumi.Output<string>;

  constructor(name: string, props: Props<PlacementInputs>, options: pulumi.CustomResourceOptions) {
    super("Placement", name, { ...props, owner: undefined }, options);
  }
}

export class ServerGroup extends Child {
  declare readonly settings: pulumi.Output<GroupSettings>;
  declare readonly userDataHash: pulumi.Output<string>;
  declare readonly template: pulumi.Output<Template>;
  declare readonly withdrawn: pulumi.Output<boolean>;
  declare readonly clusterUid: pulumi.Output<string>;
  declare readonly canary: pulumi.Output<string | undefined>;
  declare readonly accepted: pulumi.Output<Accepted | undefined>;

  constructor(
    name: string,
    props: Props<ServerGroupInputs>,
    options: pulumi.CustomResourceOptions,
  ) {
    const outputs = {
      template: undefined,
      withdrawn: undefined,
      clusterUid: undefined,
      canary: undefined,
      accepted: undefined,
    };
    const withSecrets = { ...options, additionalSecretOutputs: ["accepted"] };
    super("ServerGroup", name, { ...props, ...outputs }, withSecrets);
  }
}

export class Rollout extends Child {
  declare readonly servers: pulumi.Output<ServerInfo[]>;
  declare readonly lastRollout: pulumi.Output<RolloutReport>;
  declare readonly accepted: pulumi.Output<Accepted | undefined>;

  constructor(name: string, props: Props<RolloutInputs>, options: pulumi.CustomResourceOptions) {
    super("Rollout", name, { ...props, servers: undefined, lastRollout: undefined }, options);
  }
}

export class Preflight extends Child {
  declare readonly token: pulumi.Output<string>;
  declare readonly endpoint: pulumi.Output<string>;
  declare readonly nodesWithoutProviderId: pulumi.Output<
    CheckedPreflight["nodesWithoutProviderId"]
  >;

  constructor(name: string, props: Props<PreflightInputs>, options: pulumi.CustomResourceOptions) {
    // What `check` puts in the place of a secret input is secret too.
    const token = pulumi.secret("");
    const outputs = { token, endpoint: undefined, nodesWithoutProviderId: undefined };
    super("Preflight", name, { ...props, ...outputs }, options);
  }
}

export class Controller extends Child {
  constructor(name: string, props: Props<ControllerInputs>, options: pulumi.CustomResourceOptions) {
    super("Controller", name, props, options);
  }
}
