import { expect } from "chai";
import { accepted, expectIssue, itRefuses, KUBECONFIG, SECRET } from "../../support/specArgs";

const joining = (bootstrap: unknown) => ({ cluster: { bootstrap } });
const bootstrapOf = (bootstrap: unknown) => accepted(joining(bootstrap)).bootstrap;

describe("k3s and RKE2 args", () => {
  for (const [kind, server, url] of [
    ["k3s", "10.0.0.2", "https://10.0.0.2:6443"],
    ["rke2", "HTTPS://Api.Example.com/\n", "https://api.example.com:9345"],
    ["k3s", "https://api.example.com:443", "https://api.example.com:443"],
    ["k3s", "2001:db8::1", "https://[2001:db8::1]:6443"],
    ["rke2", "[2001:db8::1]:9345", "https://[2001:db8::1]:9345"],
  ] as const) {
    it(`reads the ${kind} server ${server.trim()} as ${url}`, () => {
      expect(bootstrapOf({ [kind]: { server, token: "t" } })).to.include({ kind, server: url });
    });
  }

  it("trims a token, and leaves the rest of it and the config alone", () => {
    const token = `K10::a#b$c"d'e`;
    expect(
      bootstrapOf({ k3s: { server: "a", token: `${token}\r\n`, config: { n: -6 } } }),
    ).to.deep.include({ token, config: { n: -6 } });
  });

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
      "RKE2 on the API's port",
      joining({ rke2: { server: "a:6443", token: "t" } }),
      "cluster.bootstrap.rke2.server",
      /9345/,
    ],
    [
      "http",
      joining({ k3s: { server: "http://a", token: "t" } }),
      "cluster.bootstrap.k3s.server",
      /https/,
    ],
    [
      "a token for a server",
      joining({ k3s: { server: `K10::server:${SECRET}`, token: "t" } }),
      "cluster.bootstrap.k3s.server",
      /host and a port/,
    ],
    [
      "an empty token",
      joining({ k3s: { server: "a", token: "\n" } }),
      "cluster.bootstrap.k3s.token",
      /empty/,
    ],
    [
      "a token of two lines",
      joining({ k3s: { server: "a", token: `${SECRET}\nb` } }),
      "cluster.bootstrap.k3s.token",
      /single line/,
    ],
    ["two bootstraps", joining({ k3s: {}, rke2: {} }), "cluster.bootstrap", /exactly one/],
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
    [
      "an API token with a space",
      { cluster: { hcloudToken: `Bearer ${SECRET}` } },
      "cluster.hcloudToken",
      /space/,
    ],
  ]);
});

describe("kubeadm args", () => {
  const token = "abcdef.0123456789abcdef";
  const [one, two] = [`sha256:${"a".repeat(64)}`, `sha256:${"b".repeat(64)}`];
  const base = { kind: "kubeadm", endpoint: "10.0.0.2:6443", token, config: {} };
  const join = `kubeadm join 10.0.0.2:6443 --token ${token}`;
  const hash = "--discovery-token-ca-cert-hash";

  it("takes an endpoint as a URL and a hash as bare hex", () => {
    expect(
      bootstrapOf({ kubeadm: { endpoint: "https://10.0.0.2", token, caCertHash: "A".repeat(64) } }),
    ).to.deep.equal({ ...base, caCertHashes: [one] });
  });

  for (const [form, joinCommand, caCertHashes] of [
    ["as printed", `${join} \\\r\n\t${hash} ${one} \n`, [one]],
    [
      "with sudo, quotes and equals signs",
      `$ sudo /usr/bin/kubeadm join --token="${token}" ${hash}=${one} 10.0.0.2:6443 --v=5`,
      [one],
    ],
    ["with several hashes", `${join} ${hash} ${one} ${hash} ${two}`, [one, two]],
    ["that skips the CA check", `${join} --discovery-token-unsafe-skip-ca-verification`, []],
  ] as const) {
    it(`reads a join command ${form}`, () => {
      expect(bootstrapOf({ kubeadm: { joinCommand } })).to.deep.equal({ ...base, caCertHashes });
    });
  }

  for (const [form, joinCommand, message] of [
    [
      "for the control plane",
      `${join} ${hash} ${one} --control-plane --certificate-key ${SECRET}`,
      /control-plane/,
    ],
    ["with no CA hash", join, /ca-cert-hash/],
    ["with a bad token", `kubeadm join a --token ${SECRET}`, /6 and 16/],
    ["with a flag that would be lost", `${join} --node-name=${SECRET}`, /--node-name/],
    ["that is something else", SECRET, /not a kubeadm join/],
  ] as const) {
    it(`refuses a join command ${form}`, () => {
      expectIssue(
        joining({ kubeadm: { joinCommand } }),
        "cluster.bootstrap.kubeadm.joinCommand",
        message,
      );
    });
  }

  itRefuses([
    [
      "a token beside a command",
      joining({ kubeadm: { joinCommand: `${join} ${hash} ${one}`, token } }),
      "cluster.bootstrap.kubeadm.token",
      /beside joinCommand/,
    ],
  ]);
});

describe("Talos and custom args", () => {
  it("keeps a function as it is, and gives text Unix line ends", () => {
    const userData = () => "#!/bin/sh";
    expect(bootstrapOf({ custom: { userData } })).to.deep.equal({ kind: "custom", userData });
    expect(bootstrapOf({ custom: { userData: "\uFEFF#!/bin/sh\r\nid\r\n" } })).to.include({
      userData: "#!/bin/sh\nid\n",
    });
  });

  itRefuses([
    [
      "an object for user data",
      joining({ custom: { userData: {} } }),
      "cluster.bootstrap.custom.userData",
      /a string or a function/,
    ],
    [
      "a path for a machine config",
      { ...joining({ talos: { machineConfig: "worker.yaml" } }), image: 1 },
      "cluster.bootstrap.talos.machineConfig",
      /path/,
    ],
  ]);
});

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

  for (const [form, kubeconfig, message] of [
    ["nothing", "", /empty/],
    ["a path", "~/.kube/config", /path/],
    ["a Windows path", "C:\\Users\\A B\\kubeconfig", /path/],
    ["base64", Buffer.from(KUBECONFIG).toString("base64"), /base64/],
    ["broken YAML", KUBECONFIG.replace(SECRET, `${SECRET}: [`), /not valid YAML.*line 14/],
    ["an undefined alias", KUBECONFIG.replace(SECRET, `*${SECRET}`), /not valid YAML/],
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

describe("cloudInit", () => {
  const read = (cloudInit: unknown) => accepted({ cloudInit }).cloudInit;

  it("takes text with or without a header, indented text, or an object", () => {
    for (const given of [
      "#cloud-config\r\npackages: [jq]",
      "\n    packages:\n      - jq\n  ",
      { packages: ["jq"] },
    ]) {
      expect(read(given)).to.deep.equal({ packages: ["jq"] });
    }
    expect(read("#cloud-config\n")).to.equal(undefined);
  });

  it("reads booleans and plain numbers as cloud-init does", () => {
    expect(read("a: [yes, Off, y, n, 0, 420, -6, 1.5, !!float 1.0]")).to.deep.equal({
      a: [true, false, "y", "n", 0, 420, -6, 1.5, 1],
    });
  });

  it("keeps as text what would lose its spelling as a number, in config too", () => {
    const words = "1.30 1.0 0644 09 0x1F 1e3 1_000 +5 22:22 . .5 2030-01-01 12345678901234567890";
    const text = `a: [${words.replaceAll(" ", ", ")}]\n1.30: b`;
    const expected = { a: words.split(" "), "1.30": "b" };
    expect(read(text)).to.deep.equal(expected);
    const k3s = { server: "10.0.0.2", token: SECRET, config: text };
    expect(accepted({ cluster: { bootstrap: { k3s } } }).bootstrap).to.deep.include({
      config: expected,
    });
  });

  it("follows merge keys", () => {
    expect(read("a: &a { x: 1 }\nb: { <<: *a, y: 2 }")?.b).to.deep.equal({ x: 1, y: 2 });
  });

  itRefuses([
    [
      "a shell script",
      { cloudInit: `#!/bin/sh\necho ${SECRET}` },
      "cloudInit",
      /shell script.*runcmd/,
    ],
    [
      "a template",
      { cloudInit: "## template: jinja\n#cloud-config\na: b" },
      "cloudInit",
      /template/,
    ],
    ["a list", { cloudInit: `- ${SECRET}` }, "cloudInit", /mapping/],
    [
      "a key given twice",
      { cloudInit: `a: 1\na: ${SECRET}` },
      "cloudInit",
      /duplicate key at line 2/,
    ],
    ["two documents", { cloudInit: "a: 1\n---\nb: 2" }, "cloudInit", /multiple docs/],
    ["a binary tag", { cloudInit: "a: !!binary aGk=" }, "cloudInit", /line 1.*encoding: b64/],
    ["a pasted fence", { cloudInit: "```yaml\na: 1\n```" }, "cloudInit", /Markdown fence/],
    ["a pasted space", { cloudInit: "a:\u00A01\nb: 2" }, "cloudInit", /non-breaking space/],
    ["a circular alias", { cloudInit: "a: &a [*a]" }, "cloudInit", /circular/],
  ]);
});
