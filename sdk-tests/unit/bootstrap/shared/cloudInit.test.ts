import { expect } from "chai";
import { renderUserData, warningsAbout } from "../../../../src/bootstrap";
import { readHost } from "../../../../src/testing/agents/host";
import { agentOf, BOOTSTRAPS, draftOf, rendered } from "../../../support/bootstrap";

type CloudInit = Record<string, unknown>;

/** The commands that a server runs, over all of its boots. */
function commandsRun(cloudInit: CloudInit) {
  const { commands } = readHost(rendered({ cloudInit }).text)!;
  return commands.filter(({ skipped }) => !skipped);
}

describe("a user's cloud-config", () => {
  const script = { path: "/opt/prepare.sh", content: "#!/bin/sh\nsystemctl reboot\n" };
  const harmless: Record<string, CloudInit> = {
    "ordinary commands": { runcmd: ["cd /tmp", ["touch", "a"], null] },
    "a reboot": { runcmd: ["reboot"] },
    "a reboot by shutdown": { runcmd: [["shutdown", "-r", "now"]] },
    "a reboot in a script": { write_files: [script], runcmd: [["sh", script.path]] },
    "a reboot by power_state": { power_state: { mode: "reboot" } },
    "an exit": { runcmd: ["exit 0"] },
    "an exit and a reboot by power_state": { runcmd: ["exit"], power_state: { mode: "reboot" } },
    "an exec": { runcmd: ["exec touch a"] },
    "a failure under set -e": { runcmd: ["set -e", "false"] },
    "a quote that is not closed": { runcmd: ["echo it's"] },
    "a here-document that is not closed": { runcmd: ["cat <<EOF"] },
    "a backslash at the end": { runcmd: ["echo \\"] },
    "an exit in bootcmd": { bootcmd: ["exit 1"], runcmd: ["reboot"] },
    "a reboot in bootcmd that happens once": { bootcmd: ["cloud-init-per once a reboot"] },
    "a reboot in bootcmd behind a test": { bootcmd: ["if test -e /a; then", "reboot", "fi"] },
    "a power-off that is only text": { runcmd: ['echo "a\npoweroff\n" >/a'] },
    "a power_state with a condition": { power_state: { mode: "halt", condition: "test -e /a" } },
    "a merge_how for lists alone": { merge_how: "list(append)" },
    "a merge_type for lists alone": { merge_type: [{ name: "list", settings: ["append"] }] },
    "the metadata service left on": { disable_ec2_metadata: false },
  };
  for (const [what, cloudInit] of Object.entries(harmless)) {
    it(`joins exactly once with ${what}`, () => {
      for (const bootstrap of [BOOTSTRAPS.k3s, BOOTSTRAPS.rke2, BOOTSTRAPS.kubeadm]) {
        expect(agentOf(rendered({ bootstrap, cloudInit }).text).kind).to.equal(bootstrap.kind);
      }
      expect(commandsRun(cloudInit).filter((each) => each.downloadedFrom)).to.have.length(1);
    });
  }

  it("runs before the join, which gets the variables that it exports", () => {
    const run = commandsRun({ runcmd: ["export https_proxy=http://a:3128", "prepare"] });
    const installer = run.findIndex((each) => each.downloadedFrom);
    expect(run.findIndex(({ words }) => words[0] === "prepare")).to.be.within(0, installer);
    expect(run[installer]?.env).to.include({ https_proxy: "http://a:3128" });
  });

  it("gets no unit if it has no commands and no files", () => {
    expect(rendered({ cloudInit: { packages: ["jq"] } }).text).not.to.include("join.service");
  });

  const file = (path: string) => ({ write_files: [{ path, content: "a" }] });
  // prettier-ignore
  const refused: [what: string, cloudInit: CloudInit, path: string, message: RegExp][] = [
    ["a command that YAML reads as a mapping", { runcmd: ["a", { "echo a": "b" }] }, "runcmd[1]", /mapping.*quotes/],
    ["a command that YAML reads as a boolean", { runcmd: [true] }, "runcmd[0]", /boolean.*quotes/],
    ["a power-off", { runcmd: ["a", "b\nsudo shutdown -h now\n"] }, "runcmd[1]", /powers the server off/],
    ["a power-off in bootcmd", { bootcmd: [["/sbin/poweroff"]] }, "bootcmd[0]", /powers the server off/],
    ["a reboot at every boot", { bootcmd: ["reboot"] }, "bootcmd[0]", /every boot.*runcmd/],
    ["a reboot after plain commands", { bootcmd: ["echo waiting for ${DISK} $(date)", "reboot"] }, "bootcmd[1]", /every boot/],
    ["a power_state that powers off", { power_state: { mode: "poweroff" } }, "power_state.mode", /powers the server off/],
    ["a list of modules that is null", { cloud_final_modules: null }, "cloud_final_modules", /switch off/],
    ["no metadata service", { disable_ec2_metadata: "yes" }, "disable_ec2_metadata", /server's id/],
    ["the join script by another spelling", file("etc/./hcloud-nodegroup/join.sh/"), "write_files[0]", /another path/],
    ["the join's unit", file("/etc/systemd/system/hcloud-nodegroup-join.service"), "write_files[0]", /another path/],
  ];
  for (const [what, cloudInit, path, message] of refused) {
    it(`is refused with ${what}`, () => {
      const { issues } = renderUserData(draftOf({ cloudInit }));
      expect(issues.map((issue) => issue.path)).to.deep.equal([`cloudInit.${path}`]);
      expect(issues[0]?.message).to.match(message);
    });
  }

  const warningsOf = (cloudInit: CloudInit) =>
    warningsAbout(draftOf({ cloudInit }), "k3s", rendered({ cloudInit }));

  it("is only warned of a reboot or a power-off that may not happen", () => {
    const cloudInit = {
      bootcmd: ["set -e", "test ! -e /x", "touch /x", "reboot"],
      runcmd: ["shutdown -h +5"],
    };
    expect(warningsOf(cloudInit).map(({ path }) => path)).to.eql([
      "cloudInit.bootcmd[3]",
      "cloudInit.runcmd[0]",
    ]);
  });

  it("is warned of a mapping in bootcmd, and refused where the route is lost with it", () => {
    const cloudInit = { bootcmd: [{ "echo a": "b" }] };
    expect(warningsOf(cloudInit).map(({ path }) => path)).to.deep.equal(["cloudInit.bootcmd[0]"]);
    expect(agentOf(rendered({ cloudInit }).text).kind).to.equal("k3s");
    const { issues } = renderUserData(draftOf({ cloudInit, network: "a", publicIpv4: false }));
    expect(issues.map(({ path }) => path)).to.deep.equal(["cloudInit.bootcmd[0]"]);
  });

  it("still fits where the join's unit does not, with a warning", () => {
    const ofLength = (length: number) => ({ runcmd: ["a".repeat(length)] });
    const room = 32_768 - rendered({ cloudInit: ofLength(1) }).text.length;
    expect(warningsOf(ofLength(room))).to.deep.equal([]);
    expect(warningsOf(ofLength(room + 500))[0]?.message).to.match(/no room.*reboot/);
    expect(agentOf(rendered({ cloudInit: ofLength(room + 500) }).text).kind).to.equal("k3s");
  });
});

describe("the package's own share of the user data", () => {
  const networks = [{}, { network: "a" }, { network: "a", publicIpv4: false }];
  const bytes = { k3s: [1223, 1756, 3482], rke2: [1221, 1728, 3454], kubeadm: [3264, 3766, 5492] };

  for (const kind of ["k3s", "rke2", "kubeadm"] as const) {
    it(`never grows for ${kind}, since a cloudInit that has fitted must go on fitting`, () => {
      networks.forEach((network, index) => {
        const { text } = rendered({ bootstrap: BOOTSTRAPS[kind], ...network });
        expect(Buffer.byteLength(text)).to.be.at.most(bytes[kind][index]);
      });
    });
  }
});
