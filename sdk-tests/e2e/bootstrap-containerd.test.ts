import { expect } from "chai";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { BOOTSTRAPS, fileIn, rendered } from "../support/bootstrap";

const CONFIG = "/etc/containerd/config.toml";

/** Applies the join script's edits, and nothing else of it, to a config in a temporary folder. */
function edited(config: string): string {
  const script = fileIn(rendered({ bootstrap: BOOTSTRAPS.kubeadm }).text, "join.sh");
  const edits = script
    .split("\n")
    .filter((line) => /^ *(sed|grep) /.test(line) && line.includes(CONFIG));
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "containerd-"));
  try {
    fs.writeFileSync(path.join(cwd, "config.toml"), config);
    execFileSync("sh", ["-ec", edits.join("\n").replaceAll(CONFIG, "config.toml")], { cwd });
    return fs.readFileSync(path.join(cwd, "config.toml"), "utf8");
  } finally {
    fs.rmSync(cwd, { recursive: true });
  }
}

describe("a kubeadm worker's containerd", () => {
  const table = "[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc.options]\n";
  const rest = "ShimCgroup = ''\n[plugins.'io.containerd.cri.v1.runtime'.cni]\n";

  for (const [has, key] of [
    ["has the key", "SystemdCgroup = false\n"],
    ["lacks the key", ""],
  ]) {
    it(`gets systemd cgroups when its default config ${has}`, () => {
      expect(edited(table + key + rest)).to.equal(`${table}SystemdCgroup = true\n${rest}`);
    });
  }
});
