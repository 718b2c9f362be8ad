import { expect } from "chai";
import { parse, parseAllDocuments } from "yaml";
import { renderUserData, setsProviderId } from "../../../../src/bootstrap";
import { Label } from "../../../../src/model/keys";
import type { Taint } from "../../../../src/model/types";
import { agentOf, draftOf, rendered, talos, TALOS_WORKER } from "../../../support/bootstrap";

const taints: Taint[] = [{ key: "class", value: "limited", effect: "NoSchedule" }];
const documentsOf = (text: string) => parseAllDocuments(text).map((document) => document.toJS());
const withMachine = (lines: string) =>
  TALOS_WORKER.replace("machine:\n", () => `machine:\n${lines}\n`);

describe("a Talos machine config", () => {
  it("is patched in the documents of Talos 1.14 when it has them", () => {
    const config = `machine: {type: worker, token: a}
cluster: {token: b}
---
{apiVersion: v1alpha1, kind: KubeClusterConfig, endpoint: "https://10.0.0.2:6443"}
---
{apiVersion: v1alpha1, kind: KubeletConfig, image: "ghcr.io/siderolabs/kubelet:v1.33.0", config: {maxPods: 50}}
---
{apiVersion: v1alpha1, kind: KubeNodeConfig, nodeIP: {}}
`;
    const { text, hash } = rendered({ ...talos(config), taints, network: "prod" });
    const [main, , kubelet, node] = documentsOf(text);
    expect(main).to.deep.equal(documentsOf(config)[0]);
    expect(kubelet).to.deep.include({
      image: "ghcr.io/siderolabs/kubelet:v1.34.3",
      config: { maxPods: 50, registerWithTaints: taints },
      extraArgs: { "node-labels": `${Label.userDataHash}=${hash}` },
    });
    expect(node.nodeIP.validSubnets).to.include("10.0.0.0/8");
    expect(agentOf(text).taints).to.deep.equal(taints);
  });

  it("keeps its own labels, taints, subnets and registry", () => {
    const config = TALOS_WORKER.replace(
      /image: .*/,
      `image: mirror:5000/kubelet:v1.33.0-fat
    extraArgs: {node-labels: "b=2", cloud-provider: external}
    extraConfig: {registerWithTaints: [{key: b, effect: NoExecute}]}
    nodeIP: {validSubnets: [10.1.0.0/24]}`,
    );
    const { text } = rendered({ ...talos(config), nodeLabels: { a: "1" }, taints, network: "n" });
    expect(agentOf(text).labels).to.include({ a: "1", b: "2" });
    expect(agentOf(text).taints).to.deep.equal([...taints, { key: "b", effect: "NoExecute" }]);
    expect(parse(text).machine.kubelet).to.deep.include({
      image: "mirror:5000/kubelet:v1.34.3-fat",
      nodeIP: { validSubnets: ["10.1.0.0/24"] },
    });
    expect(setsProviderId(draftOf(talos(config)))).to.equal(true);
  });

  it("keeps numbers as they are spelled, and a # inside a file", () => {
    const lines = ["a: 0o644", "b: 0644", "c: 1.30", "d: 18446744073709551615", 'e: "0644"'];
    const file = "  file: |\n    # kept\n    x\n";
    const { text } = rendered(
      talos(withMachine(lines.map((line) => `  ${line}\n`).join("") + file)),
    );
    for (const line of [...lines, file]) expect(text).to.include(line);
  });

  it("does not patch what shares an anchor with the kubelet", () => {
    const config = TALOS_WORKER.replace("  kubelet:", "  env: &e {v: a}\n$&\n    extraArgs: *e");
    expect(parse(rendered(talos(config)).text).machine.env).to.deep.equal({ v: "a" });
  });

  const forms = {
    "a BOM and CRLF": `\uFEFF${TALOS_WORKER.replaceAll("\n", "\r\n")}`,
    "comments and empty documents": `# a\n---\n${TALOS_WORKER}# b\n---\n# c\n`,
    "JSON with tabs": JSON.stringify(parse(TALOS_WORKER), null, "\t"),
    "an indent, as in a template string": `\n${TALOS_WORKER.replace(/^/gm, "    ")}`,
  };
  for (const [form, config] of Object.entries(forms)) {
    it(`is the same with ${form}`, () => {
      expect(rendered(talos(config))).to.deep.equal(rendered(talos(TALOS_WORKER)));
    });
  }

  it("fits when only its comments are over the limit", () => {
    const { text } = rendered(talos(`${"# a comment\n".repeat(2800)}${TALOS_WORKER}`));
    expect(text.length).to.be.below(1000);
  });

  it("is refused with its sizes when it is still too large", () => {
    const config = `${"# a comment\n".repeat(1000)}${withMachine(`  a: ${"x".repeat(33_000)}`)}`;
    const [issue] = renderUserData(draftOf(talos(config))).issues;
    expect(issue?.message).to.match(
      new RegExp(`has ${config.length} bytes.*33\\d{3} bytes.*32768`),
    );
  });

  it("gets DHCP on the private link when a document has turned the default off", () => {
    const dhcp = (name: string) =>
      `---\n{apiVersion: v1alpha1, kind: DHCPv4Config, name: ${name}}\n`;
    const links = (config: string) =>
      documentsOf(rendered({ ...talos(config), network: "n" }).text).flatMap((d) => d.name ?? []);
    expect(links(TALOS_WORKER)).to.deep.equal([]);
    expect(links(TALOS_WORKER + dhcp("eth0"))).to.deep.equal(["eth0", "eth1"]);
    expect(links(TALOS_WORKER + dhcp("eth0") + dhcp("lan"))).to.deep.equal(["eth0", "lan"]);
  });

  it("may lack a public IPv4 when it has a default route, or a mirror", () => {
    const route = "{network: 0.0.0.0/0, gateway: 10.0.0.1}";
    const accepted = [
      { ...talos(withMachine(`  network: {interfaces: [{routes: [${route}]}]}`)), network: "n" },
      {
        ...talos(
          `${TALOS_WORKER}---\n{kind: LinkConfig, name: eth1, routes: [{gateway: 10.0.0.1}]}`,
        ),
        network: "n",
      },
      talos(`${TALOS_WORKER}---\n{kind: RegistryMirrorConfig, name: ghcr.io}`),
    ];
    for (const overrides of accepted) {
      expect(agentOf(rendered({ ...overrides, publicIpv4: false }).text).kind).to.equal("talos");
    }
  });
});
