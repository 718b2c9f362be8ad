// `pulumi-hcloud-nodegroup/provider`. Stubs in users' states load this path and these names, so
// none may ever change. It is not for programs to import.

import type * as pulumi from "@pulumi/pulumi";
import { ControllerProvider } from "./controller";
import { Host, realSurroundings } from "./host";
import { PlacementProvider } from "./placement";
import { PreflightProvider } from "./preflight";
import { RolloutProvider } from "./rollout";
import { ServerGroupProvider } from "./serverGroup";

const host = new Host(realSurroundings);

export const ServerGroup: pulumi.dynamic.ResourceProvider = new ServerGroupProvider(host);
export const Rollout: pulumi.dynamic.ResourceProvider = new RolloutProvider(host);
export const Placement: pulumi.dynamic.ResourceProvider = new PlacementProvider(host);
export const Preflight: pulumi.dynamic.ResourceProvider = new PreflightProvider(host);
export const Controller: pulumi.dynamic.ResourceProvider = new ControllerProvider(host);
