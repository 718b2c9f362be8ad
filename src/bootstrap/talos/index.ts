import { isKnown, UNKNOWN } from "../../model/unknown";
import type { Distribution } from "../shared/distribution";
import { renderRecipe } from "../shared/recipe";
import { TALOS_PATH, type TalosBootstrap, talosSchema } from "./args";
import { parseMachineConfig } from "./machineConfig";
import { isExternal } from "./places";
import { talosRecipe } from "./recipe";
import { checkTalosArgs } from "./validate";

export const talos: Distribution<TalosBootstrap> = {
  kind: "talos",
  missingImage: "is required for Talos: the id or label selector of a Talos snapshot",
  schemaFor: () => talosSchema,
  checkArgs: checkTalosArgs,
  configOf: ({ machineConfig }) => machineConfig,

  render({ kind, machineConfig }, spec) {
    if (!isKnown(machineConfig)) return { issues: [] };
    const config = parseMachineConfig(machineConfig);
    if (typeof config === "string") return { issues: [{ path: TALOS_PATH, message: config }] };
    return renderRecipe(kind, talosRecipe(config, spec), spec);
  },

  tooLarge: (excess, { machineConfig }) => ({
    path: TALOS_PATH,
    message:
      `has ${Buffer.byteLength(machineConfig)} bytes. Without comments it still ${excess}; ` +
      "shorten its files and manifests",
  }),

  // Talos runs no script that could look the id up, so it takes a cloud controller.
  setsProviderId({ machineConfig }, externalCloudProvider) {
    if (externalCloudProvider === UNKNOWN) return undefined;
    if (externalCloudProvider) return true;
    const config = parseMachineConfig(machineConfig);
    return typeof config === "string" ? undefined : isExternal(config);
  },
};
