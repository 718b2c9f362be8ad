// `pulumi-hcloud-nodegroup/provider`. Stubs in users' states load this path and these names, so
// none may ever change. It is not for programs to import.

import { Host, realSurroundings } from "./host";
import { providersOn } from "./providers";

export const { ServerGroup, Rollout, Placement, Preflight, Controller } = providersOn(
  new Host(realSurroundings),
);
