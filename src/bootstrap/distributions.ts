import type { Bootstrap } from "../model/types";
import { custom } from "./custom";
import { k3s } from "./k3s";
import { kubeadm } from "./kubeadm";
import { rke2 } from "./rke2";
import type { Distribution } from "./shared/distribution";
import { talos } from "./talos";

/** Every distribution, in the order in which messages name them. Each has a key in `BootstrapArgs`. */
export const DISTRIBUTIONS: readonly Distribution[] = [k3s, rke2, kubeadm, talos, custom];

/** The distribution that parsed a bootstrap of this kind, and so the only one that can read it. */
export function distributionOf(kind: Bootstrap["kind"]): Distribution {
  const distribution = DISTRIBUTIONS.find((each) => each.kind === kind);
  if (!distribution) throw new Error(`there is no distribution "${kind}"`);
  return distribution;
}
