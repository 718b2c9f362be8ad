// One group's life with a real kubelet, in order. CI runs only "the join".

import { expect } from "chai";
import { serve } from "../../src/testing";
import { KUBERNETES_VERSION, tool } from "../support/tools";
import { deployApp, podsOfApp, readyPod } from "./support/app";
import type { Guest } from "./support/guests";
import { errorsOfCloudInit } from "./support/inGuest";
import { BootScene, isReady, patiently } from "./support/scene";

const ROLE = "node-role.kubernetes.io/worker";
const STARTUP = "example.com/preparing";

/** Values that YAML 1.1 would read as something else. */
const LABELS = { truth: "no", octal: "0755", float: "1e3", nothing: "null", empty: "" };

const GROUP = {
  nodeLabels: { ...LABELS, [ROLE]: "true" },
  taints: ["class=on:NoSchedule"],
  kubeletArgs: { "eviction-hard": "memory.available<5%,nodefs.available<1Gi", "max-pods": "37" },
};

const taintsOf = ({ spec }: any): string[] =>
  (spec.taints ?? []).map(({ key, value = "", effect }: any) => `${key}=${value}:${effect}`);

describe("a kubeadm group whose servers really boot", function () {
  const scene = BootScene.of(this, "debian-13");
  let first: Guest;

  describe("the join", () => {
    let node: any;

    it("ends with the server's own kubelet Ready", async () => {
      await scene.up({ ...GROUP, startupTaints: [`${STARTUP}:NoSchedule`] });
      first = await scene.guest();
      node = await scene.nodeOf(first);
      expect(isReady(node)).to.equal(true);
      expect(node.status.nodeInfo.kubeletVersion).to.equal(`v${KUBERNETES_VERSION}`);
      expect(node.status.nodeInfo.osImage).to.contain("Debian GNU/Linux 13");
    });

    it("gives the Node its provider id and private address", () => {
      expect(node.spec.providerID).to.equal(`hcloud://${first.server.id}`);
      expect(node.status.addresses).to.have.deep.members([
        { type: "InternalIP", address: first.server.privateNets[0].ip },
        { type: "Hostname", address: first.server.name },
      ]);
    });

    it("registers the labels, taints and startup taints as they were written", () => {
      expect(node.metadata.labels).to.include({ ...LABELS, [ROLE]: "true" });
      expect(taintsOf(node)).to.include.members(["class=on:NoSchedule", `${STARTUP}=:NoSchedule`]);
      const { fieldsV1 } = node.metadata.managedFields.find(
        ({ manager, subresource }: any) => manager === "kubelet" && !subresource,
      );
      const keys = Object.keys(LABELS).map((key) => `f:${key}`);
      expect(fieldsV1["f:metadata"]["f:labels"], "the kubelet's own").to.include.keys(keys);
    });

    it("hands the kubelet its args, and holds it at the cluster's patch release", async () => {
      expect(node.status.capacity.pods).to.equal("37");
      const args = await first.output("tr '\\0' '\\n' </proc/$(pidof -s kubelet)/cmdline");
      expect(args.split("\n")).to.include(`--eviction-hard=${GROUP.kubeletArgs["eviction-hard"]}`);
      const packages = await first.output(
        "dpkg-query -Wf '${Version} ${Status}\n' kubelet kubeadm",
      );
      expect(packages).to.equal(`${KUBERNETES_VERSION}-1.1 hold ok installed\n`.repeat(2));
    });

    it("leaves a node that runs a pod, once the startup taint is lifted", async () => {
      await deployApp(scene.plane, [{ key: "class", operator: "Exists" }]);
      await scene.plane.kubectl(["taint", "node", first.server.name, `${STARTUP}-`]);
      const pod = await readyPod(scene.plane);
      expect(pod.spec.nodeName).to.equal(first.server.name);
      expect(pod.status.podIP).to.match(/^10\.244\./);
    });

    it("leaves cloud-init with no error", async () => {
      expect(await errorsOfCloudInit(first)).to.deep.equal([]);
    });

    it("reaches no server on this machine but the API server", async () => {
      const listener = await serve(async () => ({ status: 200, headers: {}, body: ["reached"] }));
      const fromUplink = (url: string) => first.run(`ip netns exec outside curl -ksm 20 ${url}`);
      // Without the seal, QEMU would lead its second address to this machine's loopback.
      const other = await fromUplink(listener.url.replace("127.0.0.1", "192.0.2.2"));
      await listener.close();
      expect(other.stdout).to.equal("");
      expect((await fromUplink("https://192.0.2.100:6443/livez")).stdout).to.equal("ok");
    });
  });

  describe("a changed template", () => {
    it("rolls to another image: the pod is Ready there before the old server shuts down", async () => {
      let podsAtShutdown: Promise<any[]> | undefined;
      let endAtDeletion: Guest["end"];
      scene.hetzner.faults.request = ({ route }) => {
        if (route.endsWith("/actions/shutdown")) podsAtShutdown ??= podsOfApp(scene.plane);
        if (route === "DELETE /servers/{id}") endAtDeletion = first.end;
        return undefined;
      };
      await tool("debian-12");
      await scene.up({ ...GROUP, image: "debian-12" });
      delete scene.hetzner.faults.request;

      const second = await scene.guest();
      expect(scene.hetzner.servers()).to.deep.equal([second.server]);
      const pods = (await podsAtShutdown)?.map((pod) => [pod.spec.nodeName, isReady(pod)]);
      expect(pods).to.deep.equal([[second.server.name, true]]);
      expect(endAtDeletion).to.equal("powered itself off");

      const { items } = await scene.plane.send("GET", "/api/v1/nodes");
      expect(items.map(({ metadata }: any) => metadata.name)).to.deep.equal([second.server.name]);
      expect(items[0].status.nodeInfo.osImage).to.contain("Debian GNU/Linux 12");
    });

    it("rebuilds a server in place, and it joins again under its name", async () => {
      const before = await scene.guest();
      const old = await scene.nodeOf(before);
      const rollingUpdate = { strategy: "rebuild", maxSurge: 0, maxUnavailable: 1 };
      await scene.up({ ...GROUP, rollingUpdate });

      const after = await scene.guest();
      expect(before.end).to.equal("powered itself off");
      expect(after.server.id).to.equal(before.server.id);
      const node = await patiently(() => scene.nodeOf(after));
      expect(node.metadata.uid).not.to.equal(old.metadata.uid);
      expect(node.spec.providerID).to.equal(old.spec.providerID);
      expect(node.status.nodeInfo.osImage).to.contain("Debian GNU/Linux 13");
      expect((await readyPod(scene.plane)).spec.nodeName).to.equal(after.server.name);
    });
  });
});
