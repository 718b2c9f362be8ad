// The surroundings of a rebuild that differ from one cloud and cluster to the next, and its troubles.

import type { ApiCall, HetznerFault, Random } from "../../src/testing";
import type { World } from "../support/virtualStack";

export const REBUILD_TROUBLES = ["rebuilds fail", "rebuilds get no reply"] as const;

export type RebuildTrouble = (typeof REBUILD_TROUBLES)[number];

/** None of these is a trouble: a rebuild has to succeed in all of them. */
export interface RebuildSurroundings {
  /** A server that was off does not run after its rebuild. */
  staysOff: boolean;
  /** A node password stays when its Node is deleted. */
  leaksPasswords: boolean;
  /** For how many milliseconds the pods of a deleted Node stay. */
  orphanedPods: number;
}

export const drawSurroundings = (random: Random): RebuildSurroundings => ({
  staysOff: random.chance(0.5),
  leaksPasswords: random.chance(0.5),
  orphanedPods: random.pick([0, 15_000]),
});

/** After each of these, the client cannot know whether the request was carried out. */
const NO_REPLY: readonly HetznerFault[] = [
  { kind: "lose-reply" },
  { kind: "lose-reply" },
  { kind: "lose-reply" },
  { kind: "drop" },
  { kind: "hang" },
  { kind: "gateway", status: 504 },
];

export class RebuildFaults {
  constructor(
    { hetzner, kubernetes, clusterArgs }: World,
    surroundings: RebuildSurroundings,
    private readonly random: Random,
    private readonly has: (trouble: RebuildTrouble) => boolean,
    private readonly note: (text: string) => void,
  ) {
    // With no key, each reply to a rebuild has a root password.
    clusterArgs.sshKeys = [];
    kubernetes.faults.leak = () => surroundings.leaksPasswords;
    hetzner.faults.stayOffAfterRebuild = () => surroundings.staysOff;
    hetzner.faults.rebuild = ({ name }) =>
      this.draw("rebuilds fail", ["intact", "wiped"] as const, `the rebuild of ${name}`);
  }

  /** What goes wrong with a request, if it is for a rebuild. */
  faultFor({ route, path }: ApiCall) {
    if (!route.endsWith("/rebuild")) return undefined;
    return this.draw("rebuilds get no reply", NO_REPLY, path);
  }

  private draw<T>(trouble: RebuildTrouble, faults: readonly T[], what: string) {
    if (!this.has(trouble) || this.random.chance(0.5)) return undefined;
    const fault = this.random.pick(faults);
    this.note(`fault: ${JSON.stringify(fault)} for ${what}`);
    return fault;
  }
}
