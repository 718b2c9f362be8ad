// Settled args have lost their secrecy. What is made from them gets it back here.

import * as pulumi from "@pulumi/pulumi";
import { isKnown } from "../model/unknown";
import { isRecord } from "../validate/check";
import type { GroupArgs, GroupDeclaration } from "./groupDeclaration";
import { isInput } from "./inputs";

const hasSecret = (origin: unknown): Promise<boolean> => pulumi.isSecret(pulumi.output(origin));

/** A value that is secret if anything in `origin` is. */
export function asSecretAs<T>(origin: unknown, value: pulumi.Output<T>): pulumi.Output<T> {
  return pulumi
    .output(hasSecret(origin))
    .apply((isSecret) => (isSecret ? pulumi.secret(value) : value) as pulumi.Output<T>);
}

function labelArgs({ cluster, nodeLabels, serverLabels }: GroupArgs): unknown[] {
  return [cluster.nodeLabels, cluster.serverLabels, nodeLabels, serverLabels];
}

function taintArgs({ cluster, taints, startupTaints }: GroupArgs): unknown[] {
  return [cluster.startupTaints, taints, startupTaints];
}

/** The args that may hold a distribution's own labels and taints, without its token. */
export function nativeConfigs({ cluster, cloudInit }: GroupArgs): unknown[] {
  const configs = Object.values(cluster.bootstrap).map((given: unknown) =>
    isRecord(given) && !isInput(given) ? { ...given, token: null, joinCommand: null } : given,
  );
  return [...configs, cloudInit];
}

/** The keys of the labels, or of the taints, if a value of one is secret. */
export async function secretKeys({
  args,
  settled,
}: GroupDeclaration): Promise<string[] | undefined> {
  const {
    nodeLabels,
    serverLabels,
    taints,
    startupTaints = [],
    fromBootstrap,
  } = (await settled).settings;
  const keys = new Set<string>();
  if (await hasSecret(labelArgs(args))) {
    for (const labels of [nodeLabels, serverLabels].filter(isKnown)) {
      for (const key of Object.keys(labels)) keys.add(key);
    }
  }
  if (await hasSecret(taintArgs(args))) {
    for (const taint of [taints, startupTaints].flat()) {
      if (typeof taint === "object") keys.add(taint.key);
    }
  }
  if (typeof fromBootstrap === "object" && (await hasSecret(nativeConfigs(args)))) {
    for (const key of Object.keys(fromBootstrap.nodeLabels)) keys.add(key);
    for (const { key } of fromBootstrap.taints) keys.add(key);
  }
  return keys.size > 0 ? [...keys].sort() : undefined;
}
