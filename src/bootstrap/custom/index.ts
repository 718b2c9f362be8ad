import type { ValidationIssue } from "../../model/errors";
import { DOWNLOAD_INSTEAD } from "../shared/cloudInit";
import type { Distribution } from "../shared/distribution";
import type { NodeSpec } from "../shared/nodeSpec";
import { CUSTOM_PATH, type CustomBootstrap, customSchema } from "./args";
import { renderCustom } from "./recipe";

export const custom: Distribution<CustomBootstrap> = {
  kind: "custom",
  ignoresVersion: true,
  inputs: ["bootstrap", "nodeLabels", "taints", "startupTaints", "kubeletArgs", "cloudInit"],
  schemaFor: () => customSchema,
  checkArgs: checkIgnoredArgs,
  render: renderCustom,
  tooLarge: (excess) => ({ path: CUSTOM_PATH, message: `${excess}; ${DOWNLOAD_INSTEAD}` }),
  setsProviderId: () => undefined,
};

/** Refuses the args that only a distribution could act on. */
function checkIgnoredArgs({ kubeletArgs, cloudInit }: NodeSpec): ValidationIssue[] {
  const message = "would be ignored with a custom bootstrap; put it in the user data itself";
  return Object.entries({ kubeletArgs, cloudInit })
    .filter(([, value]) => Object.keys(value ?? {}).length > 0)
    .map(([path]) => ({ path, message }));
}
