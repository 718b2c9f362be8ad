// schema.json against what the components accept, and the rules by which it is generated.

import { expect } from "chai";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { readComponents } from "../../scripts/generate/schema/components";
import { withReferences } from "../../scripts/generate/schema/descriptions";
import { members } from "../../scripts/generate/schema/members";
import { token } from "../../src/model/resourceTypes";
import { readGroup } from "../../src/components/groupSpec";
import { UNKNOWN } from "../../src/model/unknown";
import { rollingUpdateFields } from "../../src/validate/fields/rollingUpdate";
import { clusterFields, groupFields } from "../../src/validate/shapes";
import { CLUSTER } from "../support/autoscaler";

const readJson = (file: string) =>
  JSON.parse(fs.readFileSync(path.join(__dirname, "../..", file), "utf8"));

describe("schema.json", () => {
  const { resources, types, version } = readJson("schema.json");
  const group = resources[token("NodeGroup")];
  const propertiesOf = (type: string) => types[token(type)].properties;

  /** The properties that pass a test, each as `Owner.name`. */
  function find(test: (property: any) => unknown): string[] {
    return Object.entries<any>({ ...resources, ...types }).flatMap(([key, owner]) =>
      Object.entries({ ...owner.inputProperties, ...owner.properties })
        .filter(([, property]) => test(property))
        .map(([name]) => `${key.split(":")[2]}.${name}`),
    );
  }

  it("offers the two components, in the package's version", () => {
    expect(resources).to.have.keys(token("NodeGroup"), token("ClusterAutoscaler"));
    expect(version).to.equal(readJson("package.json").version);
  });

  it("has the keys that validation takes", () => {
    expect(group.inputProperties).to.have.keys(Object.keys(groupFields));
    expect(propertiesOf("Cluster")).to.have.keys(Object.keys(clusterFields));
    expect(propertiesOf("RollingUpdate")).to.have.keys(Object.keys(rollingUpdateFields));
  });

  it("requires of a group only its cluster, since each other arg has an alternative", () => {
    expect(group.requiredInputs).to.eql(["cluster"]);
  });

  const places = {
    NodeGroup: [group.inputProperties, (args: object) => args],
    Cluster: [propertiesOf("Cluster"), (args: object) => ({ cluster: { ...CLUSTER, ...args } })],
    Controller: [propertiesOf("Controller"), (controller: object) => ({ controller })],
  };
  for (const [type, [properties, place]] of Object.entries(places)) {
    it(`makes plain exactly those args of ${type} for which an Output is refused`, () => {
      for (const [name, { plain = false }] of Object.entries<any>(properties)) {
        const args = { cluster: CLUSTER, serverType: "cpx32", location: "nbg1" };
        const { issues } = readGroup("workers", { ...args, ...place({ [name]: UNKNOWN }) });
        const isRefused = issues.some(({ message }) => message.startsWith("must be a plain"));
        expect(plain, name).to.equal(isRefused);
      }
    });
  }

  it("marks the credentials as secret, and the outputs that hold user data", () => {
    expect(find(({ secret }) => secret)).to.have.members([
      "Agent.token",
      "Cluster.hcloudToken",
      "Cluster.kubeconfig",
      "Custom.userData",
      "Kubeadm.joinCommand",
      "Kubeadm.token",
      "NodeGroup.autoscalerConfig",
      "NodeGroup.autoscalerPools",
      "Talos.machineConfig",
    ]);
  });

  it("leaves untyped only the settings of other programs", () => {
    expect(find((property) => JSON.stringify(property).includes("#/Any"))).to.have.members([
      "Affinity.nodeAffinity",
      "Affinity.podAffinity",
      "Affinity.podAntiAffinity",
      "Agent.config",
      "ClusterAutoscaler.values",
      "ClusterAutoscalerOptions.values",
      "Kubeadm.config",
      "NodeGroup.cloudInit",
    ]);
  });

  it("has no class in a union whose keys Python would fail to translate", () => {
    const unions = JSON.stringify({ resources, types }).match(/"oneOf":\[.*?\]/g)!;
    const inUnions = [...unions.join().matchAll(/#\/types\/([^"]+)/g)].map(([, key]) => types[key]);
    const keys = inUnions.flatMap(({ properties = {} }) => Object.keys(properties));
    expect(keys).to.include("effect");
    expect(keys.filter((key) => /[A-Z]/.test(key))).to.eql([]);
  });

  // An SDK would send it, and the component could no longer tell that the arg was left out.
  it("gives no arg a default of its own", () => {
    expect(find((property) => "default" in property)).to.eql([]);
  });
});

describe("the schema's generator", () => {
  /** The schema of a component `Pool` that takes `PoolArgs`. */
  function generate(declarations: string, outputs = ""): any {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "schema-"));
    try {
      const component = `export class Pool { ${outputs}\nconstructor(name: string, args: PoolArgs) {} }`;
      fs.writeFileSync(path.join(folder, "index.ts"), `${declarations}\n${component}`);
      const schema = withReferences(members(readComponents(folder)));
      const { resources, types } = JSON.parse(JSON.stringify(schema));
      return { ...resources[token("Pool")], types };
    } finally {
      fs.rmSync(folder, { recursive: true });
    }
  }

  const [string, integer] = [{ type: "string" }, { type: "integer" }];
  const ref = (name: string) => ({ $ref: `#/types/${token(name)}` });

  const cases: [rule: string, type: string, spec: object][] = [
    ["makes plain what is no Input", "number", { ...integer, plain: true }],
    ["reads a number beside a text as text", "pulumi.Input<string | number>", string],
    ["keeps a count or a text", "pulumi.Input<number | string>", { oneOf: [integer, string] }],
    [
      "lets a plain map hold Inputs",
      "Record<string, pulumi.Input<string | undefined>>",
      { type: "object", additionalProperties: string, plain: true },
    ],
    [
      "takes a word as a constant or as a string",
      'pulumi.Input<Word<"a" | "b">>',
      { oneOf: [string, ref("PoolArg")] },
    ],
    [
      "keeps a text or a class",
      "InputList<string | PartArgs>",
      { type: "array", items: { oneOf: [string, ref("Part")] } },
    ],
    [
      "offers a switch as its class, and says so",
      "boolean | PartArgs",
      {
        ...ref("Part"),
        plain: true,
        description:
          "An empty object turns it on with every default, as `true` does in TypeScript.",
      },
    ],
    [
      "leaves out a function, and says so",
      "pulumi.Input<string | (() => string)>",
      { ...string, description: "Only the Node.js package takes a function." },
    ],
  ];
  for (const [rule, type, spec] of cases) {
    it(rule, () => {
      const pool = generate(
        `interface PartArgs { key: string } interface PoolArgs { arg: ${type} }`,
      );
      expect(pool.inputProperties.arg).to.eql(spec);
    });
  }

  it("joins the forms of a constructor's args, and requires what each of them does", () => {
    const pool = generate(`
      interface One { name: string; size?: number; zone: string }
      interface Many extends Omit<One, "zone"> { zones: string[] }
      type PoolArgs = One | Many;`);
    expect(pool.inputProperties).to.have.keys("name", "size", "zone", "zones");
    expect(pool.requiredInputs).to.eql(["name"]);
  });

  it("gives an output's type another name than an arg's", () => {
    const pool = generate(
      `interface PartArgs { key?: string } interface Part { id: number }
       interface PoolArgs { part: PartArgs }`,
      "parts: pulumi.Output<Part[]>;",
    );
    expect(pool.properties.parts.items).to.eql(ref("PoolPart"));
    expect(pool.types[token("Part")].properties).to.have.keys("key");
    expect(pool.types[token("PoolPart")].properties).to.eql({ id: integer });
  });

  it("describes an arg by its doc comment, with references to the args that it mentions", () => {
    const pool = generate(`interface PoolArgs {
      /**
       * At most \`maxSize\`, whatever \`cpuType\`.
       *
       * @secret
       * @default 1
       * @replaces no (it adds some)
       */
      minSize?: number;
      maxSize?: number;
    }`);
    expect(pool.inputProperties.minSize).to.include({
      secret: true,
      description:
        `At most {{% ref #/resources/${token("Pool")}/inputProperties/maxSize %}}, whatever ` +
        "`cpuType`.\n\nDefault: `1`. A change replaces servers: no (it adds some).",
    });
  });

  it("refuses a type that it cannot translate, and says where it is", () => {
    expect(() => generate("interface PoolArgs {\nzones: Set<string> }")).to.throw(
      /index\.ts:2: the schema has no type for Set<string>/,
    );
  });
});
