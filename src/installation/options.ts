// The values under a group's `controller`, validated. Only `install` is among the group's settings.

import { z } from "zod";
import type { Labels } from "../model/types";
import { checkFields, isRecord, type Parsed } from "../validate/check";
import type { ValidationIssue } from "../model/errors";
import { namespace, nodeImage } from "../validate/fields/pod";
import { misplaced } from "../validate/shapes";
import * as pod from "./podFields";

/** How the controller is installed. Any value may come from a secret; `env` most likely does. */
export interface ControllerOptions {
  readonly namespace: string;
  readonly image: string;
  /** Only what the user gave, to be merged over the installation's own. */
  readonly resources: pod.Resources;
  readonly nodeSelector: Labels;
  /** Added to the installation's own. */
  readonly tolerations: readonly pod.PodToleration[];
  /** Each kind that is given stands in for the installation's own of that kind. */
  readonly affinity?: pod.Affinity;
  /** Empty for none. Left out for the installation's own. */
  readonly priorityClassName?: string;
  /** The names of Secrets. */
  readonly imagePullSecrets: readonly string[];
  readonly podLabels: Labels;
  readonly podAnnotations: Readonly<Record<string, string>>;
  readonly env: Readonly<Record<string, string>>;
}

const optionFields = {
  namespace,
  image: nodeImage,
  resources: pod.resources,
  nodeSelector: pod.nodeSelector,
  tolerations: pod.tolerations,
  affinity: pod.affinity,
  priorityClassName: pod.priorityClassName,
  imagePullSecrets: pod.imagePullSecrets,
  podLabels: pod.podLabels,
  podAnnotations: pod.podAnnotations,
  env: pod.env,
};

/** Reads the arg `controller`. Anything but an object gives the defaults: `parseGroup` judges it. */
export function parseControllerOptions(controller: unknown): Parsed<ControllerOptions> {
  const { parsed, issues } = checkFields(
    { install: z.unknown().optional(), ...optionFields },
    isRecord(controller) ? controller : {},
    "controller",
    misplaced,
  );
  const { install: _install, ...options } = parsed;
  return { parsed: options, issues };
}

/** For a controller that is not installed: the options that were given all the same. */
export function unusedOptions(controller: unknown): ValidationIssue[] {
  return Object.keys(optionFields)
    .filter((key) => isRecord(controller) && (controller[key] ?? undefined) !== undefined)
    .map((key) => ({ path: `controller.${key}`, message: "has no effect with install: false" }));
}
