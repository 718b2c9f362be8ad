import type { LocalData } from "../plan/localVolumes";
import { someOf } from "./count";

const itsData = ({ claims }: LocalData): string =>
  `the data of ${claims.length === 1 ? "the claim" : "the claims"} ${someOf(claims)}`;

export function describeHeldData(data: LocalData): string {
  return (
    `${data.server} is held, because its disk has ${itsData(data)} (a local volume). To let it ` +
    `go, move the data and delete the claim, or give the data up with ` +
    `rollingUpdate.deleteLocalVolumes`
  );
}

export function describeLostData(data: LocalData): string {
  return `deleting ${data.server} destroys ${itsData(data)} (a local volume)`;
}

const WITHOUT_THE_RIGHT = {
  persistentvolumes:
    "so a server with a local volume is deleted like any other, with its data. Grant list on " +
    "persistentvolumes and persistentvolumeclaims",
  persistentvolumeclaims:
    "so an ephemeral local volume counts as data too. Grant list on persistentvolumeclaims in " +
    "all namespaces",
} as const;

export function describeMissingRight(resource: keyof typeof WITHOUT_THE_RIGHT): string {
  return `the kubeconfig's user may not list ${resource}, ${WITHOUT_THE_RIGHT[resource]}`;
}
