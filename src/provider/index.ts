// `pulumi-hcloud-nodegroup/provider`. Stubs in users' states load this path and these two names,
// so neither may ever change. It is not for programs to import.

import { setFlagsFromString } from "node:v8";
import type * as pulumi from "@pulumi/pulumi";
import { exitWithEngine } from "./engine";
import { Host, realSurroundings } from "./host";
import { RolloutProvider } from "./rollout";
import { ServerGroupProvider } from "./serverGroup";

// On a large machine V8 lets the heap grow to four times what is live before it collects. Most of
// what is live here is the SDK's code, so a long roll would hold some 150 MB of garbage.
setFlagsFromString("--heap-growing-percent=40");

exitWithEngine();

const host = new Host(realSurroundings);

export const ServerGroup: pulumi.dynamic.ResourceProvider = new ServerGroupProvider(host);
export const Rollout: pulumi.dynamic.ResourceProvider = new RolloutProvider(host);
