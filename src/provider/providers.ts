import type * as pulumi from "@pulumi/pulumi";
import type { ResourceType } from "../model/resourceTypes";
import { ControllerProvider } from "./controller";
import type { Host } from "./host";
import { PlacementProvider } from "./placement";
import { PreflightProvider } from "./preflight";
import { guardAgainstReplacement, type IsAtRisk } from "./replacementGuard";
import { RolloutProvider } from "./rollout";
import { ServerGroupProvider } from "./serverGroup";

export type Providers = Readonly<Record<ResourceType, pulumi.dynamic.ResourceProvider>>;

/** The providers of one Pulumi command, whether a stub in the state calls them or the plugin. */
export function providersOn(host: Host, isAtRisk: IsAtRisk): Providers {
  return {
    ServerGroup: guardAgainstReplacement(new ServerGroupProvider(host), isAtRisk),
    Rollout: new RolloutProvider(host),
    Placement: guardAgainstReplacement(new PlacementProvider(host), isAtRisk),
    Preflight: new PreflightProvider(host),
    Controller: guardAgainstReplacement(new ControllerProvider(host), isAtRisk),
  };
}
