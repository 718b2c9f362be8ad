import { itRefuses, joining } from "../../../support/specArgs";

describe("Talos args", () => {
  itRefuses([
    [
      "UTF-16",
      {
        ...joining({ talos: { machineConfig: Buffer.from("machine: {}", "utf16le").toString() } }),
        image: 1,
      },
      "cluster.bootstrap.talos.machineConfig",
      /UTF-16/,
    ],
    [
      "a path for a machine config",
      { ...joining({ talos: { machineConfig: "worker.yaml" } }), image: 1 },
      "cluster.bootstrap.talos.machineConfig",
      /path/,
    ],
  ]);
});
