import { itRefuses, joining } from "../../../support/specArgs";

describe("cluster.bootstrap", () => {
  itRefuses([
    ["two bootstraps", joining({ k3s: {}, rke2: {} }), "cluster.bootstrap", /exactly one/],
  ]);
});
