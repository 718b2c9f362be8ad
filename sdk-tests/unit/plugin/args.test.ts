import * as pulumi from "@pulumi/pulumi";
import { expect } from "chai";
import { settle, toOutput } from "../../../src/components/inputs";
import { UNKNOWN } from "../../../src/model/unknown";
import { toArgs } from "../../../src/plugin/args";

const isOutput = (value: unknown) => pulumi.Output.isInstance(value);

describe("the args that the plugin is given", () => {
  it("are unwrapped where they must be plain, and nowhere else", async () => {
    const args = await toArgs({
      size: pulumi.output(2),
      controller: pulumi.output({ install: false }),
      image: pulumi.output("debian-13"),
    });
    expect(args).to.deep.include({ size: 2, controller: { install: false } });
    expect(isOutput(args.image)).to.equal(true);
  });

  it("keep a secret or unknown size as an Output, for the component to refuse", async () => {
    const args = await toArgs({
      minSize: pulumi.secret(1),
      maxSize: toOutput(Promise.resolve(UNKNOWN)),
    });
    expect(Object.values(args).map(isOutput)).to.eql([true, true]);
    expect(await settle(args)).to.eql({ minSize: 1, maxSize: UNKNOWN });
  });

  it("turn a secret object into an object of secrets", async () => {
    const { nodeLabels } = await toArgs({ nodeLabels: pulumi.secret({ tenant: "a" }) });
    expect(Object.keys(nodeLabels)).to.eql(["tenant"]);
    expect(await pulumi.isSecret(nodeLabels.tenant)).to.equal(true);
  });

  it("lose their nulls, but for those in another program's settings", async () => {
    const values = { resources: null };
    const args = await toArgs({ image: null, autoscaler: { version: null, values } });
    expect(args).to.eql({ autoscaler: { values } });
  });
});
