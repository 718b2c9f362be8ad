// Which evicted pods will fit no node, and why.

import type { Workload } from "../model/groupRecord";
import { workloadKey } from "../plan/workloads";
import type { Mover, Needs } from "./census";
import { misfitsOn } from "./misfits";
import { groupBy, leftOver } from "./packing";
import { admits } from "./placement";
import type { NewRoom, Room } from "./room";
import type { Misfit } from "./types";

export type StrandedCause =
  | { readonly kind: "local volume" | "no node" | "not admitted" | "no room" }
  /** Even an empty new node of their own group would not take them. */
  | { readonly kind: "misfit"; readonly misfit: Misfit };

/** The pods of one workload that have nowhere to go, as `namespace/name`. */
export interface Stranded {
  readonly workload: Workload;
  readonly pods: readonly string[];
  readonly cause: StrandedCause;
}

export interface Destinations {
  /** All the room that there is, `successors` included. */
  readonly rooms: readonly Room[];
  /** The new nodes of the group that the pods leave, in each of its locations. */
  readonly successors?: readonly NewRoom[];
  /** The claims whose volumes go with their nodes. */
  readonly lostClaims?: ReadonlySet<string>;
}

type Judged = Mover & { readonly workload: Workload; readonly needs: Needs };

/** Constraints that depend on other pods are not judged, so a pod that is not named may be stuck too. */
export function findStranded(movers: readonly Mover[], destinations: Destinations): Stranded[] {
  const { rooms, successors, lostClaims } = destinations;
  const judged = movers.filter((pod): pod is Judged => Boolean(pod.workload && pod.needs));
  const isTied = ({ claims }: Mover): boolean => claims.some((claim) => lostClaims?.has(claim));
  const movable = judged.filter((pod) => !isTied(pod));
  const byWorkload = (pods: Judged[], why: (pod: Judged) => StrandedCause): Stranded[] =>
    groupBy(pods, ({ workload }) => workloadKey(workload)).map((own) => ({
      workload: own[0].workload,
      pods: own.map(({ name }) => name).sort(),
      cause: why(own[0]),
    }));
  return [
    ...byWorkload(judged.filter(isTied), () => ({ kind: "local volume" })),
    ...byWorkload(leftOver(movable, rooms, successors), ({ needs }) =>
      causeOf(needs, destinations),
    ),
  ];
}

function causeOf(
  { placement, requests }: Needs,
  { rooms, successors = [] }: Destinations,
): StrandedCause {
  const misfits = successors
    .filter(({ count }) => count > 0)
    .map(({ node, group }) => misfitsOn(node, group, placement, requests)[0]);
  const [misfit] = misfits;
  if (misfit && misfits.every(Boolean)) return { kind: "misfit", misfit };
  if (!rooms.some(({ count }) => count > 0)) return { kind: "no node" };
  const isAdmitted = rooms.some((room) => room.count > 0 && admits(room, placement));
  return { kind: isAdmitted ? "no room" : "not admitted" };
}
