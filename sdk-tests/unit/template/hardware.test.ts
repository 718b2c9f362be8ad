import { expect } from "chai";
import type { Image, ServerType } from "../../../src/model/hetzner";
import type { Template } from "../../../src/model/types";
import { describeOffer } from "../../../src/template/catalogue";
import {
  chooseHardware,
  needsTrying,
  type HardwareSettings,
  type Previous,
} from "../../../src/template/hardware";
import type { Shelf } from "../../../src/template/fit";
import { must, NOW, price, serverType, ubuntu } from "../../support/serverTypes";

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

const LARGE_SOLD_OUT =
  "large in nbg1 is listed as sold out, so an order for it may fail. Fallbacks cover that";

/** It fits `arm` and `large` exactly, and not `small`. */
const BIG_IMAGE = { images: [{ ...snapshot(8, "2026-01-01"), disk_size: 80 }] };
const TOO_SMALL =
  "no small in nbg1 can be created: the image needs a disk of 80 GB, and the type has 40 GB";

const withNetwork = (...subnets: [type: string, zone: string][]): Partial<Shelf> => ({
  locations: [
    { name: "nbg1", network_zone: "eu" },
    { name: "hel1", network_zone: "north" },
  ],
  network: {
    id: 1,
    name: "prod",
    ip_range: "10.0.0.0/16",
    subnets: subnets.map(([type, network_zone]) => ({
      type,
      network_zone,
      ip_range: "10.0.0.0/24",
    })),
  },
});
const ENDS_SOON = { unavailable_after: "2026-09-01T00:00:00Z" };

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
      warnings: [LARGE_SOLD_OUT],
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
      rule: "refuses an image that is larger than the type's disk",
      settings: { serverType: "small", image: "8" },
      shelf: BIG_IMAGE,
      before: { serverType: "small" },
      issues: [`image: ${TOO_SMALL}`],
    },
    {
      rule: "keeps a fallback whose disk is too small, so that its servers stay current",
      settings: { serverType: "large", image: "8", fallbacks: [{ serverType: "small" }] },
      shelf: BIG_IMAGE,
      offers: ["large in nbg1", "small in nbg1"],
      warnings: [`fallbacks[0] is of no use, since ${TOO_SMALL}`],
    },
    {
      rule: "only warns when the accepted type and image no longer go together",
      settings: { serverType: "small" },
      shelf: { images: [{ ...ubuntu, disk_size: 80 }] },
      before: { serverType: "small" },
      offers: ["small in nbg1"],
      warnings: [`${TOO_SMALL}. The servers that exist stay`],
    },
    {
      rule: "picks anew when the image has outgrown its pick",
      settings: { requirements: [must("cpu", "Gt", "1")], image: "8" },
      shelf: BIG_IMAGE,
      before: { requirements: [must("cpu", "Gt", "1")] },
      offers: ["large in nbg1"],
    },
    {
      rule: "blames the image when it fits no type that meets the requirements",
      settings: { requirements: [must("cpu", "Lt", "3")], image: "8" },
      shelf: BIG_IMAGE,
      issues: [`image: ${TOO_SMALL}`],
    },
    {
      rule: "picks a type that is listed as sold out when no other fits",
      settings: { requirements: FOUR_CORES },
      shelf: { types: [small, soldOut(large)] },
      offers: ["large in nbg1"],
      warnings: [LARGE_SOLD_OUT],
    },
    {
      rule: "does not trade its pick for another that is sold out too",
      settings: { requirements: FOUR_CORES },
      shelf: { types: [soldOut(arm), { ...soldOut(large), prices: [price("1")] }] },
      before: { requirements: FOUR_CORES },
      offers: ["arm in nbg1"],
      warnings: [LARGE_SOLD_OUT.replace("large", "arm")],
    },
    {
      rule: "takes a deleted image for none",
      settings: { serverType: "small" },
      shelf: { images: [{ ...ubuntu, deleted: "2026-01-01" }] },
      issues: [
        'image: no image for x86 (small) has the name, id or labels "ubuntu" in this project',
      ],
    },
    {
      rule: "gives notice of the end of a type and of an image",
      settings: { serverType: "large" },
      shelf: {
        types: [{ ...large, locations: [{ name: "nbg1", deprecation: ENDS_SOON }] }],
        images: [{ ...ubuntu, deprecation: ENDS_SOON }],
      },
      offers: ["large in nbg1"],
      warnings: ["large in nbg1", 'the image "ubuntu"'].map(
        (what) => `Hetzner retires ${what} on 2026-09-01. Choose another before then`,
      ),
    },
    {
      rule: "takes a subnet of the old type server",
      settings: { serverType: "small" },
      shelf: withNetwork(["vswitch", "eu"], ["server", "eu"]),
      offers: ["small in nbg1"],
    },
    {
      rule: "refuses a location outside the network's zone, along with the image",
      settings: { serverType: "small", image: "8" },
      shelf: { ...BIG_IMAGE, ...withNetwork(["cloud", "north"]) },
      issues: [
        `image: ${TOO_SMALL}`,
        "location: no small in nbg1 can be created: the location is in eu, and the network in north",
      ],
    },
    {
      rule: "only warns of a network that has no subnet yet",
      settings: { serverType: "small" },
      shelf: withNetwork(),
      offers: ["small in nbg1"],
      warnings: [
        "as yet, no small in nbg1 can be created: the network has no cloud subnet in eu. Add one",
      ],
    },
    {
      rule: "keeps an accepted fallback whose architecture the image has lost",
      settings: { serverType: "small", fallbacks: [{ serverType: "arm" }] },
      shelf: { images: [ubuntu] },
      before: { serverType: "small", fallbacks: [{ serverType: "arm" }] },
      offers: ["small in nbg1", "arm in nbg1"],
      images: { x86: "ubuntu", arm: "ubuntu" },
      warnings: [
        'the image "ubuntu" is gone for arm, so no arm in nbg1 can be created. Those that exist stay',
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

describe("a bad arg that fallbacks inherit", () => {
  const elsewhere = [{ location: "hel1" }, { location: "typo" }];
  const cases: [Partial<HardwareSettings>, string[]][] = [
    [{ serverType: "small", location: "typo", fallbacks: [{ serverType: "large" }] }, ["location"]],
    [{ serverType: "typo", fallbacks: elsewhere }, ["serverType", "fallbacks[1].location"]],
    [
      { requirements: [must("cpu", "Gt", "99")], fallbacks: elsewhere },
      ["requirements", "fallbacks[1].location"],
    ],
  ];
  for (const [given, paths] of cases) {
    it(`is reported once if it is ${paths[0]}, beside the fallbacks' own faults`, () => {
      const { issues } = chooseHardware(settingsOf(given), SHELF);
      expect(issues.map(({ path }) => path)).to.eql(paths);
    });
  }
});
