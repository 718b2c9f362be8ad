// What a node's retirement warns of, as data. `messages/drain.ts` puts it into words.

import type { Route } from "../plan/loadBalancers";
import type { HookTimeout } from "./failures";

export type DrainWarning = { readonly kind: "drain" } & (
  | { readonly problem: "may not list budgets" }
  | ({ readonly problem: "hook overruled"; readonly strategy?: "rebuild" } & HookTimeout)
  /** No exclusion ends this route. */
  | { readonly problem: "fixed target"; readonly route: Route }
  /** The exclusion would lift this firewall from the server. */
  | {
      readonly problem: "firewall in the way";
      readonly firewall: string;
      readonly selector: string;
    }
  | {
      readonly problem: "still a target";
      readonly server: string;
      readonly timeoutMs: number;
      readonly routes: readonly Route[];
    }
);
