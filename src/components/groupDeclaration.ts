// A NodeGroup's args are checked twice: the plain ones at once, and all of them when they settle.

import * as pulumi from "@pulumi/pulumi";
import type { RenderedUserData } from "../bootstrap";
import type { GroupSpec } from "../model/types";
import { UNKNOWN, type Unknown } from "../model/unknown";
import type { MultiLocationNodeGroupArgs, NodeGroupArgs } from "./args";
import { readGroup, type ReadGroup } from "./groupSpec";
import { refuseSettled, settle, throwIfInvalid, toOutput, withoutInputs } from "./inputs";
import { warn, type Unregistered } from "./notify";

/** The args of any group, in one location or in several. */
export interface GroupArgs extends Omit<NodeGroupArgs, "location"> {
  readonly locations?: MultiLocationNodeGroupArgs["locations"];
}

/** What is known of a group as the program starts, and so may decide which children exist. */
export type PlainSpec = Pick<
  GroupSpec,
  "name" | "minSize" | "maxSize" | "placementGroup" | "controller"
>;

/** A group as the program declares it. Its resources and its outputs are made from this. */
export interface GroupDeclaration {
  /** The component's name, which its children take too. */
  readonly name: string;
  readonly args: GroupArgs;
  readonly plain: PlainSpec;
  /** Rejects if the args are refused. Its values have lost their secrecy and their dependencies. */
  readonly settled: Promise<ReadGroup>;
  /** Whether a secret went into the settings, such as a label's value. */
  readonly secretSettings: Promise<boolean>;
}

export const subject = (name: string): string => `node group "${name}"`;

/** Throws if anything is wrong with the args that are neither Outputs nor Promises. */
export function checkPlainArgs(component: Unregistered, args: GroupArgs): PlainSpec {
  const { name } = component;
  const { parsed, issues } = readGroup(name, withoutInputs(args));
  throwIfInvalid(component, subject(name), issues);
  // These must be plain, so args that were not refused have them.
  const { minSize, maxSize, placementGroup, controller, name: groupName } = parsed as PlainSpec;
  return { name: groupName, minSize, maxSize, placementGroup, controller };
}

export function declareGroup(
  name: string,
  args: GroupArgs,
  plain: PlainSpec,
  component: pulumi.Resource,
): GroupDeclaration {
  const settled = settle(args).then(async (settledArgs) => {
    const read = readGroup(name, settledArgs);
    await refuseSettled(component, name, subject(name), read.issues);
    for (const { path, message } of read.warnings) {
      await warn(component, "arg", `${subject(name)}: ${path}: ${message}`);
    }
    return read;
  });
  return { name, args, plain, settled, secretSettings: hasSecretSettings(args) };
}

/** A part of the settled args, as an Output that is unknown if anything in that part is. */
export function fromSettled<T>(
  { settled }: GroupDeclaration,
  pick: (read: ReadGroup) => T,
): pulumi.Output<Exclude<T, Unknown>> {
  return toOutput(settled.then(pick));
}

export function fromUserData<K extends keyof RenderedUserData>(
  group: GroupDeclaration,
  key: K,
): pulumi.Output<Exclude<RenderedUserData[K], Unknown>> {
  return fromSettled(group, ({ userData }) => (userData === UNKNOWN ? UNKNOWN : userData[key]));
}

/** Whether a secret went into anything but the credentials, which are kept apart. */
function hasSecretSettings(args: GroupArgs): Promise<boolean> {
  const credentials = { kubeconfig: null, bootstrap: null, hcloudToken: null };
  const elsewhere = { cloudInit: null, kubeletArgs: null, autoscaler: null, controller: null };
  return pulumi.isSecret(
    pulumi.output({ ...args, ...elsewhere, cluster: { ...args.cluster, ...credentials } }),
  );
}
