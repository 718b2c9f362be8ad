import { expect } from "chai";
import { renderUserData } from "../../../src/bootstrap";
import { formatTaint } from "../../../src/model/labels";
import type { Registration, Taint } from "../../../src/model/types";
import { UNKNOWN } from "../../../src/model/unknown";
import { agentOf, BOOTSTRAPS, draftOf, rendered } from "../../support/bootstrap";

const evicting = (key: string): Taint => ({ key, effect: "NoExecute" });
const [cni, csi, lasting] = ["cni", "csi", "db"].map(evicting);
const driver: Taint = { key: "driver", value: "gpu", effect: "NoSchedule" };

const custom = (userData: string | ((given: Registration) => string)) =>
  ({ kind: "custom", userData }) as const;
const echo = custom((given) => JSON.stringify(given));
const script = custom("#!/bin/sh\n./join\n");

describe("startup taints in user data", () => {
  for (const bootstrap of Object.values(BOOTSTRAPS)) {
    it(`are registered by ${bootstrap.kind}, on the autoscaler's servers too`, () => {
      const nodeLabels = { "node-role.kubernetes.io/db": "" };
      const { text, forAutoscaler } = rendered({
        bootstrap,
        nodeLabels,
        taints: [lasting],
        startupTaints: [cni, driver],
      });
      for (const userData of [text, forAutoscaler]) {
        const taints = agentOf(userData).taints.map((taint) => formatTaint(taint as Taint));
        expect(taints).to.include.members([lasting, cni, driver].map(formatTaint));
      }
    });
  }

  it("are given to a custom function, after the other taints", () => {
    const { text } = rendered({ bootstrap: echo, taints: [lasting], startupTaints: [cni] });
    expect(JSON.parse(text).taints).to.deep.equal([lasting, cni]);
  });

  it("do not make a function that drops its labels look as if it registered them", () => {
    const bootstrap = custom(({ taints }) => JSON.stringify(taints));
    expect(rendered({ bootstrap, startupTaints: [cni] }).registers).to.equal(false);
  });

  it("make it unknown while they are", () => {
    for (const bootstrap of [BOOTSTRAPS.k3s, echo]) {
      expect(renderUserData(draftOf({ bootstrap, startupTaints: UNKNOWN })).userData).to.equal(
        UNKNOWN,
      );
    }
  });

  it("are refused in a distribution's own config too", () => {
    const bootstrap = { ...BOOTSTRAPS.k3s, config: { "node-taint": ["cni:NoExecute"] } };
    const { issues } = renderUserData(draftOf({ bootstrap, startupTaints: [cni] }));
    expect(issues.map(({ message }) => message)).to.deep.equal([
      "cni is in startupTaints too; keep one of them",
    ]);
  });
});

describe("startup taints and the hash", () => {
  const bootstraps = { ...BOOTSTRAPS, "a custom function": echo, "a custom string": script };
  for (const [name, bootstrap] of Object.entries(bootstraps)) {
    const hashWith = (...taints: Taint[]) => rendered({ bootstrap, taints }).hash;

    it(`leave that of ${name} as it is, and accept it from before any of them was moved`, () => {
      const { hash, equivalentHashes } = rendered({
        bootstrap,
        taints: [lasting],
        startupTaints: [csi, driver, cni],
      });
      expect(hash).to.equal(hashWith(lasting));
      expect(equivalentHashes).to.have.members([
        hashWith(cni, lasting),
        hashWith(lasting, csi),
        hashWith(lasting, csi, cni),
      ]);
    });
  }

  it("add no equivalent hash unless one is NoExecute", () => {
    expect(rendered({ startupTaints: [driver] })).not.to.have.property("equivalentHashes");
  });
});
