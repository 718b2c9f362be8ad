// What Hetzner's CSI driver does: a volume that a Node has attached is attached to its server.

import type { HetznerCloud, SimulatedServer } from "./hetzner";
import type { KubernetesCluster, Node } from "./kubernetes";

/** Above the ids that a test is likely to put on a server itself. */
const FIRST_VOLUME_ID = 100_000_000;

const attachedTo = (node: Node | undefined): string[] =>
  node?.status?.volumesAttached?.map(({ name }) => name) ?? [];

export function runCsiDriver(hetzner: HetznerCloud, kubernetes: KubernetesCluster): void {
  const ids = new Map<string, number>();
  const idOf = (volume: string): number => {
    const id = ids.get(volume) ?? FIRST_VOLUME_ID + ids.size;
    ids.set(volume, id);
    return id;
  };
  const serverOf = ({ metadata, spec }: Node): SimulatedServer | undefined =>
    hetzner.server(Number(spec?.providerID?.replace("hcloud://", "")) || metadata.name);

  kubernetes.onChange(({ kind, type, object, previous }) => {
    if (kind !== "Node") return;
    const [before, after] = type === "DELETED" ? [object, undefined] : [previous, object];
    const [had, has] = [attachedTo(before).map(idOf), attachedTo(after).map(idOf)];
    const server = had.join() === has.join() ? undefined : serverOf(object);
    if (server) server.volumes = [...server.volumes.filter((id) => !had.includes(id)), ...has];
  });
}
