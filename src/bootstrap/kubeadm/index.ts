import { cloudInitDistribution } from "../shared/cloudInitDistribution";
import type { Distribution } from "../shared/distribution";
import { type KubeadmBootstrap, kubeadmSchema } from "./args";
import { warnOfExpiredKey } from "./packages";
import { kubeadmRecipe } from "./recipe";

export const kubeadm: Distribution<KubeadmBootstrap> = {
  ...cloudInitDistribution({
    kind: "kubeadm",
    schemaFor: kubeadmSchema,
    recipe: kubeadmRecipe,
  }),
  warnAbout: warnOfExpiredKey,
};
