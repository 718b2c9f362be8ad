// From the names in a group's args to a template, given what the Hetzner project has.

import { availability, describeOffer, toOffer } from "./catalogue";
import { cheapestType, unmetRequirement } from "./requirements";
import type { ValidationIssue } from "../model/errors";
import type { Image, ServerType } from "../model/hetzner";
import type { Architecture, GroupSettings, Offer, Template } from "../model/types";
import { sameJson } from "../model/json";

export const HARDWARE_FIELDS = [
  "serverType",
  "requirements",
  "location",
  "fallbacks",
  "image",
] as const;

export type HardwareSettings = Pick<GroupSettings, (typeof HARDWARE_FIELDS)[number]>;

export interface Shelf {
  readonly types: readonly ServerType[];
  /** Those that the group's `image` stands for. */
  readonly images: readonly Image[];
  readonly now: number;
}

/** The last accepted choice. What Hetzner has withdrawn since must not block edits, or destroy. */
export interface Previous {
  readonly settings: HardwareSettings;
  readonly template: Template;
}

export interface HardwareChoice {
  /** Undefined when there are issues. */
  readonly hardware?: Pick<Template, "offers" | "requirements" | "images">;
  /** The first choice can no longer be ordered, for good. */
  readonly withdrawn: boolean;
  readonly issues: ValidationIssue[];
  readonly warnings: string[];
}

export function chooseHardware(
  settings: HardwareSettings,
  shelf: Shelf,
  previous?: Previous,
): HardwareChoice {
  const issues: ValidationIssue[] = [];
  const warnings: string[] = [];
  const images = chooseImages(settings, shelf, previous, warnings);
  const bootable = shelf.types.filter(({ architecture }) => images[architecture]);
  const locations = new Set(shelf.types.flatMap((type) => type.locations.map(({ name }) => name)));

  const offerFor = (path: string, location: string, name: string | undefined): Offer[] => {
    const before = previous?.template.offers.find(
      (offer) => offer.location === location && offer.serverType === name,
    );
    if (!before && !locations.has(location)) {
      const known = [...locations].sort().join(", ");
      issues.push({ path: `${path}location`, message: `"${location}" is not one of ${known}` });
      return [];
    }
    const type = shelf.types.find((each) => each.name === name);
    const state = type ? availability(type, location, shelf.now) : "withdrawn";
    const offer =
      type && (state === "available" || state === "sold out") ? toOffer(type, location) : before;
    if (!offer) {
      const problem = type ? `is ${state} in ${location}` : "is no server type that Hetzner lists";
      const sold = shelf.types.filter(
        (each) => availability(each, location, shelf.now) === "available",
      );
      const message = `"${name}" ${problem}. On offer there: ${sold.map((each) => each.name).join(", ")}`;
      issues.push({ path: `${path}serverType`, message });
    } else if (state !== "available") {
      warnings.push(
        `${describeOffer(offer)} is ${state}, so no server of it can be created. Those that exist ` +
          `stay. Choose another type, or add fallbacks`,
      );
    }
    return offer ? [offer] : [];
  };

  const typeIn = (location: string, path: string): string | undefined => {
    const { serverType, requirements } = settings;
    if (!requirements || !locations.has(location)) return serverType;
    const pick = pickType(
      settings,
      bootable.length > 0 ? bootable : shelf.types,
      location,
      shelf.now,
      previous,
    );
    if (typeof pick === "string") return pick;
    issues.push({ path, message: pick.reason });
    return undefined;
  };

  const offers = [{}, ...settings.fallbacks].flatMap(
    (wish: GroupSettings["fallbacks"][number], index) => {
      const path = index === 0 ? "" : `fallbacks[${index - 1}].`;
      const location = wish.location ?? settings.location;
      const name =
        wish.serverType ?? typeIn(location, index === 0 ? "requirements" : `${path}location`);
      return name === undefined && locations.has(location) ? [] : offerFor(path, location, name);
    },
  );

  const lacking = offers.find(({ architecture }) => !images[architecture]);
  if (lacking || Object.keys(images).length === 0) {
    const which = lacking ? ` for ${lacking.architecture} (${lacking.serverType})` : "";
    const message = `no image${which} has the name, id or labels "${settings.image}" in this project`;
    issues.push({ path: "image", message });
  }

  const [first, ...rest] = offers;
  if (!first || issues.length > 0) return { withdrawn: false, issues, warnings };
  const type = shelf.types.find(({ name }) => name === first.serverType);
  const state = type && availability(type, first.location, shelf.now);
  return {
    hardware: { offers: [first, ...rest], requirements: settings.requirements, images },
    withdrawn: state !== "available" && state !== "sold out",
    issues,
    warnings,
  };
}

/** The type picked before stays while it can be ordered, whatever prices do. */
function pickType(
  { requirements = [] }: HardwareSettings,
  types: readonly ServerType[],
  location: string,
  now: number,
  previous?: Previous,
): string | { reason: string } {
  const before = sameJson(previous?.settings.requirements, requirements)
    ? previous?.template.offers.find((offer) => offer.location === location)?.serverType
    : undefined;
  const kept = types.find(({ name }) => name === before);
  if (
    kept &&
    !unmetRequirement(kept, requirements) &&
    availability(kept, location, now) === "available"
  ) {
    return kept.name;
  }
  const cheapest = cheapestType(types, requirements, location, now);
  return "reason" in cheapest ? (before ?? cheapest) : cheapest.name;
}

function chooseImages(
  { image: reference }: HardwareSettings,
  { images }: Shelf,
  previous: Previous | undefined,
  warnings: string[],
): Template["images"] {
  if (images.length === 0 && previous?.settings.image === reference) {
    warnings.push(
      `the image "${reference}" is gone, so no server can be created. Those that exist stay. Choose another`,
    );
    return previous.template.images;
  }
  const chosen: Partial<Record<Architecture, string>> = {};
  const oldestFirst = [...images].sort((a, b) => Date.parse(a.created) - Date.parse(b.created));
  for (const { architecture, name, id } of oldestFirst) {
    chosen[architecture] = name === reference ? name : `${id}`;
  }
  return chosen;
}

/** Whether a server made from `next` could fail to join where one made from `last` did not. */
export function needsTrying(last: Template, next: Template): boolean {
  const essence = (template: Template): unknown => {
    const { serverType, location, architecture } = template.offers[0];
    const { userDataHash, networkId, publicIpv4, publicIpv6, images } = template;
    return [
      userDataHash,
      serverType,
      location,
      images[architecture],
      networkId,
      publicIpv4,
      publicIpv6,
    ];
  };
  return !sameJson(essence(last), essence(next));
}
