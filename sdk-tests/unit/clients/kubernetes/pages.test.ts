import { expect } from "chai";
import { sleep } from "../../../../src/clients/clock";
import { limiter } from "../../../../src/clients/concurrency";
import type { Transport } from "../../../../src/clients/http/transport";
import { KubernetesClient } from "../../../../src/clients/kubernetes/client";
import { VirtualClock } from "../../../../src/testing";

describe("a Kubernetes client with a limit on pages", () => {
  function open(atOnce: number) {
    const clock = new VirtualClock();
    const seen = { paths: [] as string[], open: 0, mostOpen: 0 };
    const transport: Transport = async ({ path }) => {
      seen.paths.push(path);
      seen.mostOpen = Math.max(seen.mostOpen, ++seen.open);
      await sleep(clock, 100);
      seen.open--;
      const metadata = { continue: path.includes("continue") ? undefined : "next" };
      const body = [JSON.stringify({ metadata, items: [1] })];
      return { status: path.startsWith("/broken") ? 503 : 200, headers: {}, body };
    };
    const pages = { size: 7, limiter: limiter(atOnce) };
    return { clock, seen, client: new KubernetesClient(transport, clock, { pages }) };
  }

  it("reads no more pages at once, whichever of its copies asks", async () => {
    const { clock, seen, client } = open(2);
    const lists = Array.from({ length: 5 }, () => client.with({}).list("/pods"));
    expect(await clock.run(Promise.all(lists))).to.deep.equal(Array(5).fill([1, 1]));
    expect(seen.mostOpen).to.equal(2);
    expect(seen.paths[0]).to.equal("/pods?limit=7");
  });

  it("lets other lists by while one is being retried", async () => {
    const { clock, client } = open(1);
    const startedAt = clock.now();
    client.list("/broken").catch(() => undefined);
    await clock.run(client.list("/pods"));
    expect(clock.now() - startedAt).to.be.below(1000);
  });
});
