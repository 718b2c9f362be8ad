import { SECOND } from "./duration";
import type { Server } from "./hetzner";
import { Label } from "./keys";

/** When a server was last rebuilt, by Hetzner's clock, if it ever was. */
export function provisionedAt({ labels }: Pick<Server, "labels">): number | undefined {
  const seconds = labels[Label.provisionedAt];
  return seconds !== undefined && /^\d{1,10}$/.test(seconds) ? Number(seconds) * SECOND : undefined;
}
