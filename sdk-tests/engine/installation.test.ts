import { expect } from "chai";
import { later, said, Scene, secret } from "../support/engine/scene";
import { followInstalled, type Installed } from "../support/installed";

describe("a controller's installation", function () {
  const scene = Scene.of(this);
  let installed: Installed;
  const flags = ["--diff", "--show-sames"];
  const args = () =>
    scene.args({
      workers: {
        size: 1,
        controller: {
          image: later("mirror.example.com/node:24-alpine"),
          env: { HTTPS_PROXY: "http://me:a-proxy-password@proxy.example.com" },
          podAnnotations: { note: secret("a-secret-annotation") },
        },
      },
    });

  it("takes inputs that a preview does not know, and shows no secret", async () => {
    installed = followInstalled(scene);
    expect(said(await scene.stack.preview(args(), { flags }))).to.contain("install a controller");
    await scene.stack.up(args(), { flags });

    const [pod] = installed.ofKind("Deployment").map(({ spec }) => spec.template.spec);
    expect(pod.containers[0].image).to.equal("mirror.example.com/node:24-alpine");
    const { token } = scene.hetzner;
    for (const each of [token, btoa(token), "a-proxy-password", "a-secret-annotation"]) {
      expect(scene.stack.rawState() + scene.stack.transcript).not.to.contain(each);
    }
  });

  it("has no change afterwards, even with a refresh", async () => {
    await scene.stack.up(args(), { flags: ["--refresh", "--expect-no-changes"] });
  });

  it("is removed without the program, before the first server", async () => {
    const left: string[][] = [];
    scene.hetzner.onDelete(() => left.push(installed.keys()));
    await scene.stack.destroy();
    expect([left, scene.kubernetes.configMaps()]).to.eql([[[]], []]);
  });
});
