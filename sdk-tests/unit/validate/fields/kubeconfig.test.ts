import { expect } from "chai";
import { emptyKubeConfig } from "../../../../src/clients/kubernetes/transport";
import { accepted, expectIssue, KUBECONFIG, SECRET } from "../../../support/specArgs";

describe("kubeconfig", () => {
  const read = (kubeconfig: string) => accepted({ cluster: { kubeconfig } }).kubeconfig;
  const noCurrent = KUBECONFIG.replace("current-context: default\n", "");

  it("loses a byte order mark and CRLF", () => {
    expect(read(`\uFEFF${KUBECONFIG.replaceAll("\n", "\r\n")}`)).to.equal(KUBECONFIG);
  });

  it("makes an only context the current one, in a form that it reads again", () => {
    const fixed = read(noCurrent);
    expect(JSON.parse(fixed)).to.include({ "current-context": "default" });
    expect(read(fixed)).to.equal(fixed);
  });

  it("follows merge keys, as the client does", async () => {
    const merged = KUBECONFIG.replace(/server: (.*)/, '<<: { server: "$1" }');
    const client = await emptyKubeConfig();
    client.loadFromString(read(merged));
    expect(client.getCurrentCluster()?.server).to.equal("https://127.0.0.1:6443");
  });

  for (const [form, kubeconfig, message] of [
    ["nothing", "", /empty/],
    ["a path", "~/.kube/config", /path/],
    ["a Windows path", "C:\\Users\\A B\\kubeconfig", /path/],
    ["base64", Buffer.from(KUBECONFIG).toString("base64"), /base64/],
    ["broken YAML", KUBECONFIG.replace(SECRET, `${SECRET}: [`), /not valid YAML.*line 14/],
    ["an undefined alias", KUBECONFIG.replace(SECRET, `*${SECRET}`), /not valid YAML/],
    ["UTF-16", Buffer.from(`\uFEFF${KUBECONFIG}`, "utf16le").toString(), /UTF-16/],
    ["a comment in JSON", '// prod\n{\n  "kind": "Config"\n}', /line 1.*Remove the comment/],
    ["other YAML", `token: ${SECRET}`, /not a kubeconfig/],
    ["a lost current context", `${noCurrent}current-context: other`, /not among/],
    [
      "a choice of contexts",
      noCurrent.replace("contexts:", "contexts:\n  - { name: b, context: { cluster: b } }"),
      /2 contexts/,
    ],
    ["a lost cluster", KUBECONFIG.replace("cluster: default", "cluster: b"), /no server/],
    ["a lost user", KUBECONFIG.replace("user: admin", "user: b"), /lacks the user/],
    ["more than a megabyte", "#".repeat(2 ** 20 + 1), /limit/],
  ] as const) {
    it(`refuses ${form}`, () =>
      expectIssue({ cluster: { kubeconfig } }, "cluster.kubeconfig", message));
  }
});
