import { itRefuses, joining } from "../../../support/specArgs";

describe("Talos args", () => {
  itRefuses([
    [
      "a path for a machine config",
      { ...joining({ talos: { machineConfig: "worker.yaml" } }), image: 1 },
      "cluster.bootstrap.talos.machineConfig",
      /path/,
    ],
  ]);
});
