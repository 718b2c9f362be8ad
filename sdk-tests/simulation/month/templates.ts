// Tells templates apart by what a server shows, and by none of the product's hashes.

import type { SimulatedServer } from "../../../src/testing";
import type { Args } from "../../support/virtualStack";

export interface Template {
  readonly serverType: string;
  /** Stands for any change of the user data. Two of its values are flaws. */
  readonly maxPods: number;
  readonly token: string;
}

export const NEVER_JOINS = 201;
export const PODS_CRASH = 202;

export const TOKEN = /join-token-\w+/;

export const isBad = ({ maxPods }: Template) => maxPods >= NEVER_JOINS;

export const nameOf = ({ serverType, maxPods, token }: Template) =>
  `${serverType}/${maxPods}/${token}`;

export const templateIn = (serverType: string, userData: string): Template => ({
  serverType,
  maxPods: Number(/max-pods=(\d+)/.exec(userData)?.[1]),
  token: TOKEN.exec(userData)?.[0] ?? "",
});

export const templateOf = ({ serverType, userData }: SimulatedServer) =>
  templateIn(serverType.name, userData);

export const argsFor = ({ serverType, maxPods, token }: Template): Args => ({
  serverType,
  kubeletArgs: { "max-pods": `${maxPods}` },
  cluster: { bootstrap: { k3s: { server: "https://10.0.0.2:6443", token } } },
});
