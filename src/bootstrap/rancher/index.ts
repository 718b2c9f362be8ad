// What k3s and RKE2 share: RKE2 embeds k3s's agent, and reads the same config file.

import { cloudInitDistribution } from "../shared/cloudInitDistribution";
import type { Distribution } from "../shared/distribution";
import { type RancherBootstrap, rancherSchema } from "./args";
import type { Flavour } from "./flavour";
import { rancherRecipe } from "./recipe";

export function rancherDistribution(flavour: Flavour): Distribution<RancherBootstrap> {
  const { kind, buildPrefix } = flavour;
  return cloudInitDistribution({
    kind,
    buildPrefix,
    schemaFor: () => rancherSchema(flavour),
    recipe: (bootstrap, spec) => rancherRecipe(flavour, bootstrap, spec),
  });
}
