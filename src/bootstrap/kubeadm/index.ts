import { cloudInitDistribution } from "../shared/cloudInitDistribution";
import { kubeadmSchema } from "./args";
import { kubeadmRecipe } from "./recipe";

export const kubeadm = cloudInitDistribution({
  kind: "kubeadm",
  agentLog:
    "`journalctl -u kubelet`, and check that the token has not expired: " +
    "it lasts 24 hours unless made with `kubeadm token create --ttl 0`",
  schemaFor: kubeadmSchema,
  recipe: kubeadmRecipe,
});
