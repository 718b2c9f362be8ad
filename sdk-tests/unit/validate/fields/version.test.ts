import { expect } from "chai";
import { accepted, itRefuses } from "../../../support/specArgs";

describe("kubernetesVersion", () => {
  it("reads a version with or without its build", () => {
    for (const kubernetesVersion of ["v1.34.3+k3s1", "1.34.3-k3s1", " V1.34.3+K3S1\n"]) {
      expect(accepted({ cluster: { kubernetesVersion } }).kubernetesVersion).to.deep.equal({
        major: 1,
        minor: 34,
        patch: 3,
        build: "k3s1",
      });
    }
  });

  itRefuses([
    [
      "a version with no patch",
      { cluster: { kubernetesVersion: 1.34 } },
      "cluster.kubernetesVersion",
      /no patch/,
    ],
    [
      "a channel for a version",
      { cluster: { kubernetesVersion: "stable" } },
      "cluster.kubernetesVersion",
      /not a Kubernetes release/,
    ],
    [
      "another distribution's build",
      { cluster: { kubernetesVersion: "v1.34.3+rke2r1" } },
      "cluster.kubernetesVersion",
      /does not fit the k3s/,
    ],
  ]);
});
