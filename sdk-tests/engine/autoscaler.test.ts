// An autoscaler's refusals that wait for what the engine finds out. They need no Kubernetes plugin.

import { expect } from "chai";
import { said, Scene } from "../support/engine/scene";

describe("an autoscaler for nodes with no provider id", function () {
  const scene = Scene.of(this);
  const program = "sdk-tests/e2e/programs/autoscaled.ts";

  function args(shared?: object) {
    const { server, token } = scene.simulator.cluster.bootstrap.k3s;
    const userData = `#!/bin/sh\ncurl -sfL https://get.k3s.io | K3S_URL=${server} K3S_TOKEN=${token} sh -\n`;
    const bootstrap = { custom: { userData } };
    return { ...scene.args({ workers: { maxSize: 3 } }, { bootstrap }), shared };
  }

  it("is refused before anything of it is installed", async () => {
    await scene.stack.up(args(), { program });
    const [server] = scene.servers();

    for (const operation of ["preview", "up"] as const) {
      const result = await scene.stack[operation](args({}), { program, expectFailure: true });
      expect(said(result))
        .to.include(`cluster autoscaler "shared" has `)
        .and.include(`the autoscaler would delete ${server} undrained`);
      expect(result.log).not.to.match(/\n\s+at /);
    }
    const { resources } = await scene.stack.exportState();
    expect(resources.filter(({ type }) => /kubernetes|:Args$/.test(type))).to.be.empty;
    expect(scene.readyNodes()).to.deep.equal([server]);
  });
});
