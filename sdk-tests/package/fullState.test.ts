import { expect } from "chai";
import fs from "node:fs";
import path from "node:path";
import { JOIN_SCRIPT } from "../../src/bootstrap/shared/joinOnce";
import { cloudConfigOf } from "../support/bootstrap";
import type { RunResult, Step } from "../support/engine";
import { runAsSteps } from "../support/steps";
import { FULL_STATES, FullScene } from "./fullState";
import { manifest } from "./release";
import { PROGRAM } from "./savedState";

const files = fs.readdirSync(FULL_STATES);

describe("a saved stack with an autoscaler, placement groups and a firewall", () => {
  it("exists for this version (npm run record-state)", () => {
    expect(files).to.include(`${manifest.version}.json`);
  });

  for (const file of files) {
    describe(`of ${path.parse(file).name}`, function () {
      this.timeout(600_000);
      runAsSteps(this);
      const scene = new FullScene();
      let groups: Record<string, object>;

      before(async () => {
        await scene.start({ program: PROGRAM });
        ({ groups } = await scene.restore(fs.readFileSync(path.join(FULL_STATES, file), "utf8")));
      });
      after(() => scene.stop());

      const servers = () =>
        scene.simulator.hetzner
          .servers()
          .filter(({ status }) => status !== "deleting")
          .map(({ id, placementGroup, serverType }) => ({
            id,
            placementGroup,
            type: serverType.name,
          }));
      // The autoscaler's Secret holds the join script, and Pulumi replaces a Secret to change it.
      const isSecretRenewal = ({ op, urn }: Step) =>
        op.includes("replace") && urn.endsWith(":Secret::scaled-hcloud-config");
      const losses = ({ steps }: RunResult) =>
        steps
          .filter((step) => /replace|delete/.test(step.op) && !isSecretRenewal(step))
          .map(({ op, urn }) => `${op} ${urn}`);
      /** The Secret's contents, with the join script of each user data left out. */
      const settingsIn = ({ data }: any) => ({
        ...data,
        "cluster-config": JSON.parse(atob(data["cluster-config"]), (key, value) => {
          if (key !== "cloudInit") return value;
          const { write_files: files, ...rest } = cloudConfigOf(value);
          return { ...rest, files: files.filter(({ path }: any) => path !== JOIN_SCRIPT) };
        }),
      });
      const editing = (scaled: object, fixed: object) => ({
        scaled: { ...groups.scaled, ...scaled },
        fixed: { ...groups.fixed, ...fixed },
      });

      it("would lose no child, and replace no server, in an upgrade that also lowers a size", async () => {
        const result = await scene.stack.preview(editing({}, { size: 9 }));
        expect(losses(result)).to.eql([]);
        expect(result.log).to.include("remove sim-fixed-").and.not.to.include("replace sim-");
      });

      it("opens with every server, child and autoscaler setting as it was, and then has no changes", async () => {
        const contents = async () => ({
          servers: servers(),
          children: scene.hcloud.ids(),
          firewalls: scene.firewalls(),
          objects: (await scene.objects())
            .filter(({ type }) => type !== "helm.sh/release.v1")
            .map((each) => (each.data?.["cluster-config"] ? settingsIn(each) : each.metadata.uid)),
        });
        const before = await contents();
        expect(before.servers).to.have.length(13);
        expect(before.children).to.have.length(4);
        expect(losses(await scene.stack.up(groups))).to.eql([]);
        expect(await contents()).to.eql(before);

        const { changes, log } = await scene.stack.preview(groups, { flags: ["--diff"] });
        expect(changes, log).to.be.empty;
      });

      it("rolls one group and shrinks the other, and every server is still spread", async () => {
        const [before, children] = [servers(), scene.hcloud.ids()];
        await scene.stack.up(editing({ serverType: "cpx42" }, { size: 9 }));
        const [rolled, kept] = ["cpx42", "cpx32"].map((name) =>
          servers().filter(({ type }) => type === name),
        );
        expect(rolled).to.have.length(2);
        expect(kept).to.have.length(9);
        expect(before).to.include.deep.members(kept);
        expect(scene.hcloud.ids()).to.eql(children);
        for (const { placementGroup } of servers())
          expect(children).to.include(`${placementGroup}`);

        const secret = (await scene.objects()).find(({ data }) => data?.["cluster-config"]);
        const [config] = Object.values<any>(
          JSON.parse(atob(secret.data["cluster-config"])).nodeConfigs,
        );
        expect(rolled.map(({ placementGroup }) => `${placementGroup}`)).to.eql([
          config.placementGroup,
          config.placementGroup,
        ]);
      });

      it("is destroyed with nothing left", async () => {
        await scene.stack.destroy();
        expect(scene.simulator.hetzner.servers()).to.eql([]);
        expect(scene.hcloud.ids()).to.eql([]);
        expect(await scene.nodes()).to.eql([]);
        expect((await scene.objects()).map(({ metadata }) => metadata.name)).to.eql([]);
        expect((await scene.stack.exportState()).resources).to.eql([]);
      });
    });
  }
});
