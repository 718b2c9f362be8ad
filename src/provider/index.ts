// `pulumi-hcloud-nodegroup/provider`. Stubs in users' states load this path and these names, so
// none may ever change. It is not for programs to import.

import { Host, realSurroundings } from "./host";
import { providersOn } from "./providers";

/** The one time that a dynamic resource changes its provider. The plugin saves no stub. */
const comesFromPlugin = (saved: object): boolean => !("__provider" in saved);

export const { ServerGroup, Rollout, Placement, Preflight, Controller } = providersOn(
  new Host(realSurroundings),
  comesFromPlugin,
);
