import type { Displaced } from "../model/groupRecord";
import type { Launch } from "./launch";
import type { OwnNode } from "./ownNode";
import type { Phase } from "./phases";

/**
 * How far a run goes. `rollout` goes to the end. `canary` stops once the canary has passed. `trial`
 * does too, and creates a throwaway server for that if the group needs no other.
 */
export type Mode = "rollout" | "canary" | "trial";

/**
 * Why a host leaves planned replacements to another run. `maxReplacements` leaves only drift, which
 * `up` rolls in stages.
 */
export type Deferral = "background" | "maintenance window" | "back-off" | "maxReplacements";

/** What a run knows that Hetzner and the cluster do not show. Servers are named by their id. */
export interface RunState {
  readonly mode: Mode;
  /** Servers expire as of this time at Hetzner, so that a long run does not chase its tail. */
  readonly startedAt: number;
  /** Whether displaced pods or health checks are waited for at all. */
  readonly verifies: boolean;
  /** A server made from this template has become available. */
  readonly canaryJoined: boolean;
  /** A live node with pods has been drained to be replaced. */
  readonly hasMovedPods: boolean;
  /** The template has taken one node's pods too, so the whole budget may be used. */
  readonly canaryPassed: boolean;
  /** The cluster is not the saved one, so a server with no Node here may be alive elsewhere. */
  readonly foreignCluster: boolean;
  /** Something has failed: finish what is drained, clear up, and start nothing. */
  readonly windingDown: boolean;
  /** The new servers do not serve: put every old node back in service. */
  readonly rollingBack: boolean;
  /** `hcloud-nodegroup pause` holds the group. */
  readonly paused: boolean;
  /** Set while the host wants no planned replacement begun. */
  readonly deferral?: Deferral;
  /** No server may be ordered, so no node is taken away before its successor is there. */
  readonly cannotLaunch?: boolean;
  /** Set if the run's own process is on one of the cluster's nodes. */
  readonly ownNode?: OwnNode;
  /** Those of the group's `locations` in which every offer has just been refused. */
  readonly soldOutIn?: ReadonlySet<string>;
  /** Those in which new servers have failed, and none has joined. */
  readonly failingIn?: ReadonlySet<string>;
  /** The workloads that do not have their pods back. */
  readonly displaced: readonly Displaced[];
  /** The health checks have been seen to hold since the last step. */
  readonly checksHold: boolean;
  /** When each emptied server was first verified, by this machine's clock. */
  readonly soakingSince: ReadonlyMap<number, number>;
  /** The emptied servers whose pods cannot be scheduled until they have gone. */
  readonly inTheWay: ReadonlySet<number>;
  /** Displaced pods wait for one more successor. */
  readonly needsRoom: boolean;
  /** The draining servers that cannot go until a budget releases one of their pods. */
  readonly heldByBudget: ReadonlySet<number>;
  /** Below `maxSurge` once the project's quota has been hit. */
  readonly surgeLimit: number;
  /** Bounds a run in which the autoscaler keeps adding outdated servers. */
  readonly replacementLimit: number;
  /** The servers that have been requested, and are not listed yet. */
  readonly launching: readonly Launch[];
  /** The servers that this run created and is waiting for. */
  readonly awaited: ReadonlySet<number>;
  /** The servers that this run created to succeed a node. */
  readonly successors: ReadonlySet<number>;
  /** The servers that this run created and has given up on. */
  readonly givenUp: ReadonlySet<number>;
  /** The run is an `up`, which removes the failed canaries that earlier ones have kept. */
  readonly isUp?: boolean;
  /** Its own canary, once that has failed, if the group keeps such a one. */
  readonly keptCanary?: number;
  /** The servers that this run is draining or deleting, or has drained. */
  readonly phases: ReadonlyMap<number, Phase>;
  /** The servers whose replacement this run has begun, gone ones too. */
  readonly begun: ReadonlySet<number>;
}

/** A run that has done nothing yet, which is how a preview and the command see a group. */
export function initialRunState(startedAt: number): RunState {
  return {
    mode: "rollout",
    startedAt,
    verifies: true,
    canaryJoined: false,
    hasMovedPods: false,
    canaryPassed: false,
    foreignCluster: false,
    windingDown: false,
    rollingBack: false,
    paused: false,
    displaced: [],
    checksHold: true,
    soakingSince: new Map(),
    inTheWay: new Set(),
    needsRoom: false,
    heldByBudget: new Set(),
    surgeLimit: Infinity,
    replacementLimit: Infinity,
    launching: [],
    awaited: new Set(),
    successors: new Set(),
    givenUp: new Set(),
    phases: new Map(),
    begun: new Set(),
  };
}

/** In another cluster than the saved one, no old server goes until a new one has joined it. */
export const knowsItsCluster = (run: RunState): boolean => run.canaryJoined || !run.foreignCluster;

/** The part of a run's state that is settled at its start. */
export type RunTerms = Pick<
  RunState,
  "mode" | "isUp" | "startedAt" | "verifies" | "foreignCluster" | "replacementLimit"
>;
