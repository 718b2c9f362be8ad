import type { KubernetesClient } from "../clients/kubernetes/client";
import { podsOn, scanPods } from "../clients/kubernetes/pods";
import { listVolumes } from "../clients/kubernetes/volumes";
import type { Pod } from "../model/kubernetes";
import { needsOf, zonalClaims, type Needs } from "../plan/ties";

/** The names of the nodes with a pod that cannot run in all of `locations`, among `nodes` or all. */
export async function readTiedNodes(
  kubernetes: KubernetesClient,
  locations: readonly string[],
  nodes?: readonly string[],
): Promise<Set<string>> {
  const found: (Needs & { readonly node: string })[] = [];
  const note = (pod: Pod): void => {
    const [needs, node] = [needsOf(pod, locations), pod.spec?.nodeName];
    if (needs && node) found.push({ ...needs, node });
  };
  if (nodes) for (const node of nodes) (await podsOn(kubernetes, node)).forEach(note);
  else await scanPods(kubernetes, note);

  const hasClaims = found.some(({ claims }) => claims.length > 0);
  const volumes = hasClaims ? await listVolumes(kubernetes) : [];
  const zonal = volumes && zonalClaims(volumes, locations);
  // Without the right to list volumes, any claim may be zonal.
  const isTied = ({ selectsLocation, claims }: Needs): boolean =>
    selectsLocation || claims.some((claim) => zonal?.has(claim) ?? true);
  return new Set(found.filter(isTied).map(({ node }) => node));
}
