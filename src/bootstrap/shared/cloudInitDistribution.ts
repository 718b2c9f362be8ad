// What the distributions that join by our script in a cloud-config have in common.

import type { ValidationIssue } from "../../model/errors";
import type { Bootstrap } from "../../model/types";
import { isKnown } from "../../model/unknown";
import { reading, refuse } from "../../validate/check";
import { type BootstrapParser, bootstrapPath } from "../../validate/fields/bootstrap";
import { optional } from "../../validate/fields/scalars";
import { nativeConfig } from "../../validate/fields/yaml";
import { DOWNLOAD_INSTEAD, warnOfNoUnit } from "./cloudInit";
import type { Mapping } from "./data";
import type { Distribution } from "./distribution";
import { warnOfObstacles } from "./joinObstacles";
import { checkKubeletArgs } from "./kubelet";
import type { NodeSpec } from "./nodeSpec";
import { type Recipe, renderRecipe } from "./recipe";

export interface CloudInitBootstrap extends Bootstrap {
  /** The user's additions to the distribution's own config file. */
  readonly config: Readonly<Mapping>;
}

/** Reads the arg `config`. */
export const config = optional(nativeConfig).transform(
  reading((settings = {}) =>
    "nodeLabels" in settings
      ? refuse("is in the wrong place: set nodeLabels on the group, or on cluster", "nodeLabels")
      : settings,
  ),
);

interface Parts<B extends CloudInitBootstrap> extends BootstrapParser<B> {
  readonly recipe: (bootstrap: B, spec: NodeSpec) => Recipe;
}

export function cloudInitDistribution<B extends CloudInitBootstrap>({
  recipe,
  ...parser
}: Parts<B>): Distribution<B> {
  return {
    ...parser,
    checkArgs: checkKubeletArgs,
    configOf: (bootstrap) => bootstrap.config,
    render(bootstrap, spec) {
      const known = isKnown(bootstrap.config) ? bootstrap : { ...bootstrap, config: {} };
      const { userData, issues } = renderRecipe(bootstrap.kind, recipe(known, spec), spec);
      if (!userData) return { issues };
      const warnings = [
        ...(userData.warnings ?? []),
        ...warnOfObstacles(spec),
        ...warnOfNoUnit(spec, userData.forAutoscaler),
      ];
      return { userData: { ...userData, ...(warnings.length > 0 && { warnings }) }, issues };
    },
    tooLarge: blameLargestArg,
    setsProviderId: () => true,
  };
}

function blameLargestArg(
  excess: string,
  { kind, config }: CloudInitBootstrap,
  { cloudInit = {}, kubeletArgs, nodeLabels }: NodeSpec,
): ValidationIssue {
  const args = { cloudInit, kubeletArgs, nodeLabels, [`${bootstrapPath(kind)}.config`]: config };
  const [path] = Object.entries(args).reduce((a, b) =>
    JSON.stringify(b[1]).length > JSON.stringify(a[1]).length ? b : a,
  );
  return { path, message: `${excess}; ${DOWNLOAD_INSTEAD}` };
}
