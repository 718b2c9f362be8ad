import { expect } from "chai";
import { readUserData } from "../../../src/testing/agents";
import { agentOf, BOOTSTRAPS, rendered, TALOS_WORKER } from "../../support/bootstrap";

const script = (body: string) => `#!/bin/bash\n${body}\n`;
const PIPE = "curl -sfL https://get.k3s.io |";
const K3S = `${PIPE} K3S_URL=https://a:6443 K3S_TOKEN=secret`;
const JOIN = "kubeadm join a:6443 --token abcdef.0123456789abcdef";

describe("readUserData", () => {
  const flags = `--node-label a=1 --node-label="b=" --node-taint 'c=d:NoSchedule'`;
  const providerId = "--kubelet-arg provider-id=hcloud://$(cat /sys/class/dmi/id/product_serial)";
  const handWritten = {
    "a one-liner": script(`${K3S} sh -s - agent ${flags} ${providerId}`),
    "continued lines with CRLF": script(
      `# It's a worker\n${K3S} \\\n  sh -s -- \\\n  ${flags} \\\n  ${providerId}`,
    ).replaceAll("\n", "\r\n"),
    "a line that ends in the pipe": script(
      `${PIPE}\n  sudo sh -s agent --server https://a:6443 --token=secret ${flags} ${providerId}`,
    ),
    "variables and INSTALL_K3S_EXEC": script(`ID=$(cloud-init query instance_id)
TOKEN="secret"; export K3S_URL=https://a:6443 K3S_TOKEN=\${TOKEN}
${PIPE} INSTALL_K3S_EXEC="agent --kubelet-arg=provider-id=hcloud://$ID" sh -s - ${flags}`),
    runcmd: `#cloud-config\nruncmd:\n  - ${K3S} sh -s - ${flags} ${providerId}\n`,
    "a config file and a saved installer": script(`cat <<END | tee /etc/rancher/k3s/config.yaml
server: https://a:6443
token: secret
node-label: [a=1, b=]
node-taint: c=d:NoSchedule
END
wget -qO install.sh https://get.k3s.io && ./install.sh agent ${providerId}`),
  };
  for (const [form, userData] of Object.entries(handWritten)) {
    it(`reads k3s from ${form}`, () => {
      expect(readUserData(userData)).to.deep.equal({
        kind: "k3s",
        endpoint: "https://a:6443",
        token: "secret",
        labels: { a: "1", b: "" },
        taints: [{ key: "c", value: "d", effect: "NoSchedule" }],
        setsProviderId: true,
        externalCloudProvider: false,
      });
    });
  }

  it("reads a pasted kubeadm join command", () => {
    const agent = agentOf(script(`${JOIN} \\\n --discovery-token-ca-cert-hash sha256:12`));
    expect(agent).to.include({ kind: "kubeadm", endpoint: "a:6443", setsProviderId: false });
  });

  it("lets a drop-in without + replace a list", () => {
    const { text } = rendered({ externalCloudProvider: true });
    const agent = agentOf(text.replace("kubelet-arg+:", "kubelet-arg:"));
    expect(agent).to.include({ setsProviderId: true, externalCloudProvider: false });
  });

  it("finds no agent in other user data", () => {
    const others = [
      "",
      "hello",
      "#cloud-config\npackages: [jq]",
      script(`# ${K3S} sh -`),
      `${K3S} sh -`,
    ];
    for (const userData of others) expect(readUserData(userData)).to.equal(undefined);
  });

  it("takes an exit or a reboot that may not happen, or comes last, to stop nothing", () => {
    const maybe = [
      "a || exit 1",
      "a &&\n  reboot",
      "if a; then\n  if b; then c; fi\n  exit 1\nfi",
      "function die {\n  echo done\n  exit 1\n}",
      "case $a in\n  b) exit 1 ;;\n  *) poweroff ;;\nesac",
      "(\n  exit 1\n)",
      "exec >/var/log/a 2>&1",
      "set -e; false || true",
      "sh -c 'exit 1'",
    ];
    for (const line of maybe)
      expect(agentOf(script(`${line}\n${K3S} sh -\nreboot`)).kind).to.equal("k3s");
    expect(readUserData(script("./join\nexit 0\necho a"))).to.equal(undefined);
  });

  const config = (more: string) => `#cloud-config\n${more}\nruncmd: ["${K3S} sh -"]`;
  const ours = (kind: keyof typeof BOOTSTRAPS, from: string | RegExp, to: string) =>
    rendered({ bootstrap: BOOTSTRAPS[kind] }).text.replace(from, to);
  // prettier-ignore
  const failures: [rule: string, userData: () => string, failure: RegExp][] = [
    ["invalid YAML", () => "#cloud-config\nruncmd: [secret", /not valid YAML/],
    ["a control character", () => '#cloud-config\na: "\x7f"', /not valid YAML/],
    ["a command that YAML reads as a map", () => "#cloud-config\nruncmd:\n- echo a: b", /not a string/],
    ["a reboot before the agent", () => script(`reboot\n${K3S} sh -`), /reboots the server before/],
    ["an exit before the agent", () => script(`if a; then b; fi\nexit 0\n${K3S} sh -`), /ends before/],
    ["a failure under set -e", () => script(`set -eu\nfalse\n${K3S} sh -`), /ends before/],
    ["a power-off after the agent", () => script(`${K3S} sh -\npoweroff`), /powers the server off/],
    ["a reboot in bootcmd", () => config("bootcmd: [reboot]"), /every boot/],
    ["a power_state that halts", () => config("power_state: {mode: halt}"), /powers the server off/],
    ["an empty list of modules", () => config("cloud_final_modules:"), /cloud_final_modules is empty/],
    ["a merge_how for lists alone", () => config("merge_how: list(append)"), /no dict merger/],
    ["no metadata service", () => `${rendered({}).text}disable_ec2_metadata: true`, /metadata/],
    ["an open quote", () => script(`${K3S} sh -s - 'agent`), /quote/],
    ["k3s with neither a URL nor `agent`", () => script(`${PIPE} sh -`), /as a server/],
    ["k3s with no token", () => script(`${PIPE} K3S_URL=https://a sh -`), /token is missing/],
    ["a version with no build", () => ours("k3s", "+k3s1", ""), /no release v1\.34\.3/],
    ["a role label", () => script(`${K3S} sh -s - --node-label node-role.kubernetes.io/db=`), /may not set/],
    ["an invalid label", () => script(`${K3S} sh -s - --node-label a=-6`), /label a is invalid/],
    ["a taint with no effect", () => script(`${K3S} sh -s - --node-taint a:true`), /taint "a"/],
    ["a taint twice", () => script(`${K3S} sh -s - --node-taint a=1:NoSchedule --node-taint a=2:NoSchedule`), /unique/],
    ["two taints in one entry", () => script(`${K3S} sh -s - --node-taint a:NoSchedule,b:NoSchedule`), /more than one taint/],
    ["RKE2's cloud provider key in k3s", () => ours("k3s", "node-label:", "cloud-provider-name: external\n    node-label:"), /no flag cloud-provider-name/],
    ["RKE2 with a cloud provider and an external address", () => ours("rke2", "node-label:", "cloud-provider-name: external\n    node-external-ip: a\n    node-label:"), /node-external-ip/],
    ["RKE2 with its default type", () => script("curl -sfL https://get.rke2.io | sh -"), /as a server/],
    ["RKE2 left stopped", () => ours("rke2", "--now ", ""), /never started/],
    ["kubeadm with no CA hash", () => script(JOIN), /CA hash/],
    ["an InitConfiguration", () => ours("kubeadm", "JoinConf", "InitConf"), /no JoinConfiguration/],
    ["flags in another version's form", () => ours("kubeadm", "v1beta4", "v1beta3"), /form/],
    ["an API version that is too new", () => ours("kubeadm", "kubelet=1.34", "kubelet=1.30"), /apiVersion/],
    ["a Talos control plane", () => TALOS_WORKER.replace("worker", "controlplane"), /not a worker/],
    ["both forms of Talos config", () => `${TALOS_WORKER}---\nkind: KubeletConfig`, /both/],
  ];
  for (const [rule, userData, failure] of failures) {
    it(`fails on ${rule}`, () => {
      const result = readUserData(userData());
      expect(result).to.have.property("failure").that.matches(failure).and.not.include("secret");
    });
  }
});
