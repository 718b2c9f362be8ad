// The Hetzner client on a virtual clock, for the tests of src/clients/hetzner.

import { openProject } from "../../src/clients/hetzner/project";
import { Servers } from "../../src/clients/hetzner/servers";
import { HetznerCloud, VirtualClock } from "../../src/testing";
import type { HetznerCloudOptions, HetznerFault } from "../../src/testing";

export const labels = { pool: "a" };
export const REQUEST = {
  name: "new",
  server_type: "cpx32",
  location: "nbg1",
  image: "ubuntu-24.04",
  user_data: "#!/bin/sh",
  labels,
  ssh_keys: [],
  public_net: { enable_ipv4: true, enable_ipv6: true },
};

export function project(size = 0, options: HetznerCloudOptions = {}) {
  const clock = new VirtualClock();
  const cloud = new HetznerCloud({ ...options, clock });
  const ids = Array.from({ length: size }, () => cloud.addServer({ labels }).id);
  const { api, catalogue } = openProject(cloud.transport, cloud.token, clock);
  const failNext = (...faults: HetznerFault[]) => (cloud.faults.request = () => faults.shift());
  const run = <T>(work: Promise<T>) => clock.run(work);
  return { clock, cloud, ids, api, catalogue, servers: new Servers(api), failNext, run };
}

/** A project whose API gives these replies, one after another, and then the last for ever. */
export function scripted(...replies: [status: number, json: unknown][]) {
  const clock = new VirtualClock();
  const transport = async () => {
    const [status, json] = replies.length > 1 ? replies.shift()! : replies[0];
    return { status, headers: {}, body: [JSON.stringify(json)] };
  };
  return { clock, ...openProject(transport, "token", clock) };
}
