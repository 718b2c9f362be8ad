// From a distribution's recipe to user data and its hash.

import type { ValidationIssue } from "../../model/errors";
import { Label, TaintKey } from "../../model/keys";
import { kubeletMaySet, mergeLabels } from "../../model/labels";
import { topologyOf } from "../../model/topology";
import type { Bootstrap, Labels, Registration } from "../../model/types";
import { type Additions, lasting } from "./additions";
import type { RenderedUserData, Rendering } from "./distribution";
import { hashDecisions, hashesOf } from "./hash";
import { hashedArgsOf } from "./hashedArgs";
import { checkMentions, scriptsIn } from "./mentions";
import { initialTaints, type NodeSpec } from "./nodeSpec";

/** How one group's servers join. */
export interface Recipe {
  /** What the user decided in the bootstrap, less `joinToken`. It is hashed: never reshape it. */
  readonly decisions: unknown;
  /** The same by the name of its arg, which a replacement's reason gives. */
  readonly args: Readonly<Record<string, unknown>>;
  readonly joinToken: string;
  readonly issues: readonly ValidationIssue[];
  readonly warnings?: readonly ValidationIssue[];
  readonly additions: Additions;
  render(registration: Registration): string;
}

export function renderRecipe(kind: Bootstrap["kind"], recipe: Recipe, spec: NodeSpec): Rendering {
  const { issues, decisions, joinToken, additions } = recipe;
  const hashes = hashesOf(spec, (each) => hashDecisions(kind, decisions, each));
  const texts = renderBoth(spec, hashes.hash, (registration) => recipe.render(registration));
  const fromBootstrap = lasting(additions, spec);
  const warnings = [
    ...(recipe.warnings ?? []),
    ...additions.warnings,
    ...checkMentions("cloudInit", scriptsIn(spec.cloudInit), spec, additions),
  ];
  return {
    userData: {
      ...texts,
      ...hashes,
      hashedArgs: hashedArgsOf(kind, hashes.hash, recipe.args, spec),
      joinToken,
      registers: true,
      ...(fromBootstrap && { fromBootstrap }),
      ...(warnings.length > 0 && { warnings }),
    },
    issues,
  };
}

/** The user data for the package's servers, and for the autoscaler's. */
export function renderBoth(
  spec: NodeSpec,
  hash: string,
  renderOne: (registration: Registration) => string,
): Pick<RenderedUserData, "text" | "forAutoscaler" | "forPools"> {
  const labels = Object.entries(spec.nodeLabels);
  const allowed = labels.filter(([key]) => kubeletMaySet(key));
  const nodeLabels = mergeLabels(Object.fromEntries(allowed), { [Label.userDataHash]: hash });
  const taints = initialTaints(spec);
  const text = renderOne({ nodeLabels, taints });

  const needsLabeler = allowed.length < labels.length;
  const unlabeled = { key: TaintKey.unlabeled, effect: "NoSchedule" } as const;
  const forPool = (topology?: Labels): string =>
    renderOne({
      nodeLabels: mergeLabels(nodeLabels, topology),
      taints: needsLabeler ? [...taints, unlabeled] : taints,
    });
  const pools = spec.locations?.map((name) => [name, forPool(topologyOf(name))] as const);
  return {
    text,
    forAutoscaler: needsLabeler ? forPool() : text,
    ...(pools && { forPools: Object.fromEntries(pools) }),
  };
}
