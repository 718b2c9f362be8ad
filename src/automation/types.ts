// What a script reads from a watch. Fields and codes only grow.

import type { Reason, ReasonKind } from "../messages/reasons";
import type { ValidationIssue } from "../model/errors";
import type { Evidence, FailureCode } from "../model/evidence";
import type { RolloutReport } from "../model/report";
import type { WarningCode } from "../model/warningCodes";

/** What the latest Pulumi command has said of its node groups. Each list is sorted by group. */
export interface NodeGroupWatch {
  /** Pass it as `onEvent` to `preview`, `up`, `refresh` or `destroy`, one command at a time. */
  readonly onEvent: (event: { readonly sequence: number; readonly timestamp: number }) => void;
  /** One for each group that the command has come to, with changes or not. */
  readonly plans: readonly GroupPlan[];
  /** Each group's `lastRollout`, also when the command has failed. */
  readonly results: readonly GroupResult[];
  readonly failures: readonly GroupFailure[];
}

/** Which group an entry is about. */
export interface GroupIdentity {
  /** The first argument of `new NodeGroup`. */
  readonly group: string;
  /** The component's URN, which tells groups of the same name apart. */
  readonly urn: string;
}

/** What an `up` would do to a group. */
export interface GroupPlan extends GroupIdentity {
  /** Set when `changes` may lack anything. A plan is empty only if this is not set. */
  readonly unknown?: UnknownPlan;
  readonly changes: readonly PlannedChange[];
  /** The servers that should go, and would stay. */
  readonly left: readonly HeldServer[];
  /** All that the command has warned of for this group. */
  readonly warnings: readonly GroupWarning[];
  /** Left out when no server comes or goes and `maxSize` stays, or the group is deleted or blocked. */
  readonly monthlyCost?: MonthlyCost;
}

/** Why a plan is not known. */
export interface UnknownPlan {
  /**
   * - `inputs`: an arg is the output of a resource that is yet to be created or updated.
   * - `cluster`: the Kubernetes API could not be asked.
   * - `not-planned`: the command ended before the plan, or its targets leave the plan out.
   */
  readonly cause: "inputs" | "cluster" | "not-planned";
  readonly message: string;
  /** Set for a new group that adopts nothing: all that it can do is to create this many servers. */
  readonly newServers?: number;
}

/** One line of a preview. `message` is that line. */
export type PlannedChange = { readonly message: string } & (
  | {
      /**
       * A server that is replaced gets a successor, and one that is removed gets none. One that is
       * reset, as only in a group with a controller, is replaced if that does not help.
       */
      readonly action: "replace" | "remove" | "reset";
      readonly server: string;
      readonly reasons: readonly ChangeReason[];
    }
  | {
      /** The count includes the successors. With `locations`, each that gets any has one of these. */
      readonly action: "create";
      readonly count: number;
      readonly serverType: string;
      readonly location: string;
    }
  | {
      /** Only with `rollingUpdate.strategy: "rebuild"`. The server stays, and its disk is wiped. */
      readonly action: "rebuild";
      readonly server: string;
      readonly reasons: readonly ChangeReason[];
    }
  | {
      /** At most `count` servers that carry the load during rebuilds, and are deleted after them. */
      readonly action: "create-spare";
      readonly count: number;
      readonly serverType: string;
      readonly location: string;
    }
  | {
      /** An edit changes labels, taints or a cordon in place. */
      readonly action: "adopt" | "await" | "edit-node" | "edit-server";
      readonly server: string;
    }
  | { readonly action: "delete-node"; readonly node: string }
  /** Every server goes. Those that the state knows of are also listed, each as `remove`. */
  | { readonly action: "delete-group" }
  /** With `stop`, the `up` would fail after the other changes, since the roll is blocked. */
  | { readonly action: "record-settings" | "stop" }
);

/** Why a server goes. */
export interface ChangeReason extends Omit<Reason, "kind"> {
  readonly kind:
    | ReasonKind
    | "balance"
    | "above maxSize"
    | "trial over"
    | "superseded"
    | "not needed"
    | "group deleted";
}

/** A server that should go, and would stay. */
export interface HeldServer {
  readonly server: string;
  readonly reasons: readonly ChangeReason[];
  /** As in `lastRollout.left`, or `deadlock` if the roll would stop before it. */
  readonly heldBy: string;
  readonly message: string;
}

/** A warning, with the words that the terminal shows. */
export interface GroupWarning {
  readonly code: WarningCode;
  readonly message: string;
}

/** Net amounts, to the cent. One is left out if Hetzner lists no price for a part of it. */
export interface MonthlyCost {
  readonly currency: string;
  readonly before?: number;
  readonly after?: number;
  /** Set when the group may grow. */
  readonly atMaxSize?: { readonly maxSize: number; readonly amount?: number };
}

/** A group's `lastRollout`, and what this command had to do with it. */
export interface GroupResult extends GroupIdentity, RolloutReport {
  /**
   * - `finished`: this command wrote the report, and it is the group's `lastRollout`.
   * - `stopped`: the command ended before the roll did. The report is what had been done by
   *   then, and its `left` is empty.
   * - `unchanged`: the command touched no server, so the report is that of an earlier `up`.
   */
  readonly outcome: "finished" | "stopped" | "unchanged";
}

/** Why a group failed, with the evidence that its code has. */
export interface GroupFailure extends GroupIdentity, Evidence {
  readonly code: FailureCode;
  /** What the terminal shows. Its wording may change in any release. */
  readonly message: string;
  /** With `invalid-args`: each arg that is wrong. */
  readonly issues?: readonly ValidationIssue[];
  /** With `resource-failed`: the URN of the group's child that failed. */
  readonly resource?: string;
}
