// The pod's bundle as a process, with the simulator on loopback for both APIs.

import { expect } from "chai";
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { eventually } from "../../support/eventually";
import { running } from "../../support/group";
import { podEnvironment } from "../../support/podEnvironment";

const BUNDLE = path.join(__dirname, "../../../dist/controller/bundle.cjs");

describe("the controller's process", () => {
  const cleanups: (() => unknown)[] = [];
  afterEach(() => Promise.all(cleanups.splice(0).map((cleanUp) => cleanUp())));

  function start(env: Record<string, string>) {
    const child: ChildProcess = spawn(process.execPath, [BUNDLE], { env });
    cleanups.push(() => child.kill("SIGKILL"));
    let output = "";
    child.stdout!.on("data", (text) => (output += text));
    const ended = once(child, "close").then(([code]) => {
      const lines = output.trimEnd().split("\n");
      return { code, log: lines.map((line) => JSON.parse(line)) };
    });
    return { child, ended };
  }

  it("releases its lease at SIGTERM in a pass, and exits with 0", async () => {
    const { hetzner, kubernetes, clock, ...group } = await running({
      controller: { install: false },
      size: 1,
    });
    hetzner.removeServer(group.old[0].id);
    const pod = await podEnvironment(hetzner, kubernetes);
    cleanups.push(pod.close);

    const { child, ended } = start(pod.env);
    // The world's time all but stands still, so the new server never joins.
    const ticking = setInterval(() => void clock.advance(1), 10);
    cleanups.push(() => clearInterval(ticking));
    await eventually(() => expect(group.created).to.have.length(1));
    expect(kubernetes.leases()).not.to.be.empty;

    child.kill("SIGTERM");
    const { code, log } = await ended;
    expect(code).to.equal(0);
    expect(kubernetes.leases()).to.be.empty;
    expect(log.filter(({ level }) => level !== "info")).to.be.empty;
  });

  it("says what it lacks, and exits with 1", async () => {
    const { code, log } = await start({}).ended;
    expect(code).to.equal(1);
    expect(log[0].msg).to.include("HCLOUD_TOKEN is not set");
  });
});
