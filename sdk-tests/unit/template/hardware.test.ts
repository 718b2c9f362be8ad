import { expect } from "chai";
import type { Image, ServerType } from "../../../src/model/hetzner";
import type { Template } from "../../../src/model/types";
import { describeOffer } from "../../../src/template/catalogue";
import {
  chooseHardware,
  needsTrying,
  type HardwareSettings,
  type Previous,
  type Shelf,
} from "../../../src/template/hardware";
import { must, NOW, price, serverType } from "../../support/serverTypes";

const small = serverType(1, "small", 2, "5", { locations: [{ name: "nbg1" }, { name: "hel1" }] });
const arm = serverType(2, "arm", 4, "8", { architecture: "arm" });
const large = serverType(3, "large", 4, "10");

const soldOut = (type: ServerType): ServerType => ({
  ...type,
  locations: [{ name: "nbg1", available: false }],
});
const withdrawn = (type: ServerType): ServerType => ({
  ...type,
  locations: [{ name: "nbg1", deprecation: { unavailable_after: "2026-01-01T00:00:00Z" } }],
});

const ubuntu: Image = { id: 1, name: "ubuntu", architecture: "x86", created: "2024-01-01" };
const ubuntuArm: Image = { ...ubuntu, id: 2, architecture: "arm" };
const snapshot = (id: number, created: string): Image => ({ ...ubuntu, id, name: null, created });

const SHELF: Shelf = { types: [small, arm, large], images: [ubuntu, ubuntuArm], now: NOW };
const FOUR_CORES = [must("cpu", "Gt", "3")];

function settingsOf(given: Partial<HardwareSettings>): HardwareSettings {
  return { location: "nbg1", image: "ubuntu", fallbacks: [], ...given };
}

/** What an earlier `up` with these settings has saved. */
function accepted(given: Partial<HardwareSettings>): Previous {
  const settings = settingsOf(given);
  return { settings, template: chooseHardware(settings, SHELF).hardware as Template };
}

const cannotCreate = (what: string) =>
  `${what}, so no server of it can be created. Those that exist stay. Choose another type, or add fallbacks`;

describe("chooseHardware", () => {
  const cases: {
    rule: string;
    settings: Partial<HardwareSettings>;
    shelf?: Partial<Shelf>;
    /** The settings of an earlier `up`, which saw the whole shelf. */
    before?: Partial<HardwareSettings>;
    offers?: string[];
    images?: Template["images"];
    withdrawn?: true;
    issues?: string[];
    warnings?: string[];
  }[] = [
    {
      rule: "takes the named type, and a system image by its name",
      settings: { serverType: "large" },
      offers: ["large in nbg1"],
      images: { x86: "ubuntu", arm: "ubuntu" },
    },
    {
      rule: "keeps the fallbacks in order, and fills them in from the first choice",
      settings: { serverType: "small", fallbacks: [{ location: "hel1" }, { serverType: "arm" }] },
      offers: ["small in nbg1", "small in hel1", "arm in nbg1"],
    },
    {
      rule: "refuses an unknown location, and lists the known ones",
      settings: { serverType: "small", location: "mars" },
      issues: ['location: "mars" is not one of hel1, nbg1'],
    },
    {
      rule: "refuses an unknown type, and lists those that can be ordered",
      settings: { serverType: "typo" },
      shelf: { types: [small, soldOut(arm), large] },
      issues: [
        'serverType: "typo" is no server type that Hetzner lists. On offer there: small, large',
      ],
    },
    {
      rule: "refuses a type that the location does not offer",
      settings: { serverType: "large", location: "hel1" },
      issues: ['serverType: "large" is not offered in hel1. On offer there: small'],
    },
    {
      rule: "refuses a withdrawn type that it has not accepted before",
      settings: { serverType: "large" },
      shelf: { types: [small, withdrawn(large)] },
      before: { serverType: "small" },
      issues: ['serverType: "large" is withdrawn in nbg1. On offer there: small'],
    },
    {
      rule: "reports every issue at once, each under its own arg",
      settings: {
        serverType: "small",
        image: "typo",
        fallbacks: [{ location: "mars" }, { serverType: "large", location: "hel1" }],
      },
      shelf: { images: [] },
      issues: [
        'fallbacks[0].location: "mars" is not one of hel1, nbg1',
        'fallbacks[1].serverType: "large" is not offered in hel1. On offer there: small',
        'image: no image for x86 (small) has the name, id or labels "typo" in this project',
      ],
    },
    {
      rule: "warns of a type that is sold out, and does not call it withdrawn",
      settings: { serverType: "large" },
      shelf: { types: [soldOut(large)] },
      offers: ["large in nbg1"],
      warnings: [cannotCreate("large in nbg1 is sold out")],
    },
    {
      rule: "keeps an accepted type that has been withdrawn since",
      settings: { serverType: "large" },
      shelf: { types: [withdrawn(large)] },
      before: { serverType: "large" },
      offers: ["large in nbg1"],
      withdrawn: true,
      warnings: [cannotCreate("large in nbg1 is withdrawn")],
    },
    {
      rule: "keeps an accepted type that Hetzner no longer lists",
      settings: { serverType: "large" },
      shelf: { types: [small] },
      before: { serverType: "large" },
      offers: ["large in nbg1"],
      withdrawn: true,
      warnings: [cannotCreate("large in nbg1 is withdrawn")],
    },
    {
      rule: "keeps an accepted location that Hetzner no longer lists",
      settings: { serverType: "small", location: "hel1" },
      shelf: { types: [{ ...small, locations: [{ name: "nbg1" }] }] },
      before: { serverType: "small", location: "hel1" },
      offers: ["small in hel1"],
      withdrawn: true,
      warnings: [cannotCreate("small in hel1 is not offered")],
    },
    {
      rule: "does not call the group withdrawn when only a fallback is",
      settings: { serverType: "small", fallbacks: [{ serverType: "large" }] },
      shelf: { types: [small, withdrawn(large)] },
      before: { serverType: "large" },
      offers: ["small in nbg1", "large in nbg1"],
      warnings: [cannotCreate("large in nbg1 is withdrawn")],
    },
    {
      rule: "picks the cheapest type that meets the requirements",
      settings: { requirements: FOUR_CORES },
      offers: ["arm in nbg1"],
    },
    {
      rule: "picks no type that the image cannot boot",
      settings: { requirements: FOUR_CORES },
      shelf: { images: [ubuntu] },
      offers: ["large in nbg1"],
    },
    {
      rule: "lets a fallback name a type that the requirements would exclude",
      settings: { requirements: FOUR_CORES, fallbacks: [{ serverType: "small" }] },
      offers: ["arm in nbg1", "small in nbg1"],
    },
    {
      rule: "blames the requirements when no type meets them",
      settings: { requirements: FOUR_CORES, location: "hel1" },
      shelf: { types: [small] },
      issues: [
        'requirements: no server type in hel1 meets the requirements: "cpu Gt 3" excluded the last candidates (small)',
      ],
    },
    {
      rule: "blames a fallback's location when no type there meets them",
      settings: { requirements: FOUR_CORES, fallbacks: [{ location: "hel1" }] },
      shelf: { types: [small, large] },
      issues: [
        'fallbacks[0].location: no server type in hel1 meets the requirements: "cpu Gt 3" excluded ' +
          "the last candidates (small); these fit but cannot be ordered there: large (not offered)",
      ],
    },
    {
      rule: "blames an unknown location, and not the requirements",
      settings: { requirements: FOUR_CORES, location: "mars" },
      issues: ['location: "mars" is not one of hel1, nbg1'],
    },
    {
      rule: "blames a missing image, and not the requirements",
      settings: { requirements: FOUR_CORES },
      shelf: { images: [] },
      issues: ['image: no image for arm (arm) has the name, id or labels "ubuntu" in this project'],
    },
    {
      rule: "keeps its pick when another type gets cheaper",
      settings: { requirements: FOUR_CORES },
      shelf: { types: [arm, { ...large, prices: [price("1")] }] },
      before: { requirements: FOUR_CORES },
      offers: ["arm in nbg1"],
    },
    {
      rule: "picks anew when the requirements change",
      settings: { requirements: [must("cpu", "Gt", "1")] },
      before: { requirements: FOUR_CORES },
      offers: ["small in nbg1"],
    },
    {
      rule: "picks anew when its pick is sold out",
      settings: { requirements: FOUR_CORES },
      shelf: { types: [soldOut(arm), large] },
      before: { requirements: FOUR_CORES },
      offers: ["large in nbg1"],
    },
    {
      rule: "picks anew when its pick no longer meets the requirements",
      settings: { requirements: FOUR_CORES },
      shelf: { types: [{ ...arm, cores: 2 }, large] },
      before: { requirements: FOUR_CORES },
      offers: ["large in nbg1"],
    },
    {
      rule: "keeps a withdrawn pick when no other type fits",
      settings: { requirements: FOUR_CORES },
      shelf: { types: [small, withdrawn(arm)] },
      before: { requirements: FOUR_CORES },
      offers: ["arm in nbg1"],
      withdrawn: true,
      warnings: [cannotCreate("arm in nbg1 is withdrawn")],
    },
    {
      rule: "takes the newest snapshot that matches, by its id",
      settings: { serverType: "small", image: "os=talos" },
      shelf: { images: [snapshot(8, "2026-02-01"), snapshot(9, "2026-01-01")] },
      offers: ["small in nbg1"],
      images: { x86: "8" },
    },
    {
      rule: "refuses a fallback whose architecture the image lacks",
      settings: { serverType: "small", fallbacks: [{ serverType: "arm" }] },
      shelf: { images: [ubuntu] },
      issues: ['image: no image for arm (arm) has the name, id or labels "ubuntu" in this project'],
    },
    {
      rule: "reports a missing image even when no type could be resolved",
      settings: { serverType: "small", location: "mars", image: "typo" },
      shelf: { images: [] },
      before: { serverType: "small" },
      issues: [
        'location: "mars" is not one of hel1, nbg1',
        'image: no image has the name, id or labels "typo" in this project',
      ],
    },
    {
      rule: "keeps an accepted image that is gone",
      settings: { serverType: "small" },
      shelf: { images: [] },
      before: { serverType: "small" },
      offers: ["small in nbg1"],
      images: { x86: "ubuntu", arm: "ubuntu" },
      warnings: [
        'the image "ubuntu" is gone, so no server can be created. Those that exist stay. Choose another',
      ],
    },
  ];

  for (const { rule, settings, shelf, before, images, ...expected } of cases) {
    it(rule, () => {
      const previous = before && accepted(before);
      const choice = chooseHardware(settingsOf(settings), { ...SHELF, ...shelf }, previous);
      expect({
        offers: choice.hardware?.offers.map(describeOffer),
        withdrawn: choice.withdrawn,
        issues: choice.issues.map(({ path, message }) => `${path}: ${message}`),
        warnings: choice.warnings,
      }).to.deep.equal({
        offers: undefined,
        withdrawn: false,
        issues: [],
        warnings: [],
        ...expected,
      });
      if (images) expect(choice.hardware?.images).to.deep.equal(images);
    });
  }

  it("passes the requirements on, so that any type that meets them is up to date", () => {
    const { template } = accepted({ requirements: FOUR_CORES });
    expect(template.requirements).to.deep.equal(FOUR_CORES);
  });
});

describe("needsTrying", () => {
  const last = accepted({ serverType: "small" }).template;
  const offersOf = (settings: Partial<HardwareSettings>) => {
    const { offers } = accepted({ serverType: "small", ...settings }).template;
    return { offers };
  };

  const cases: [what: string, change: Partial<Template>, needed: boolean][] = [
    ["user data", { userDataHash: "new" }, true],
    ["type", offersOf({ serverType: "large" }), true],
    ["location", offersOf({ location: "hel1" }), true],
    ["image", { images: { ...last.images, x86: "8" } }, true],
    ["network", { networkId: 1 }, true],
    ["IPv4 setting", { publicIpv4: false }, true],
    ["IPv6 setting", { publicIpv6: false }, true],
    ["fallback", offersOf({ fallbacks: [{ serverType: "large" }] }), false],
    ["image for another architecture", { images: { ...last.images, arm: "8" } }, false],
    ["SSH key", { sshKeyIds: [1] }, false],
  ];

  for (const [what, change, needed] of cases) {
    it(`asks for ${needed ? "a" : "no"} canary after a change of ${what}`, () => {
      expect(needsTrying(last, { ...last, ...change })).to.equal(needed);
    });
  }
});
