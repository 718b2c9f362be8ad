// From the names in a group's args to a template, given what the Hetzner project has.

import {
  availability,
  describeOffer,
  isOnSale,
  locationsOf,
  toOffer,
  type Availability,
} from "./catalogue";
import { cheapestType, unmetRequirement } from "./requirements";
import { isCurrentHash } from "./drift";
import type { ValidationIssue } from "../model/errors";
import type { Image, ServerType } from "../model/hetzner";
import type { Architecture, GroupSettings, Offer, Requirement, Template } from "../model/types";
import { sameJson } from "../model/json";

export const HARDWARE_FIELDS = [
  "serverType",
  "requirements",
  "location",
  "fallbacks",
  "image",
] as const;

export type HardwareSettings = Pick<GroupSettings, (typeof HARDWARE_FIELDS)[number]>;

/** What the Hetzner project can order from, at one moment. */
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

/** The first choice or a fallback, with the group's own settings filled in. */
interface Preference {
  readonly location: string;
  /** Undefined when the requirements pick it. */
  readonly serverType?: string;
  /** The arg to blame for each kind of issue. */
  readonly paths: Readonly<Record<"location" | "serverType" | "requirements", string>>;
}

/** What became of a preference: an offer, perhaps with a warning, or else an issue. */
interface Resolution {
  readonly offer?: Offer;
  readonly warning?: string;
  readonly issue?: ValidationIssue;
}

interface Context {
  readonly settings: HardwareSettings;
  readonly shelf: Shelf;
  readonly previous?: Previous;
  readonly images: Template["images"];
}

/** Resolves a group's image, first choice and fallbacks, and reports every issue at once. */
export function chooseHardware(
  settings: HardwareSettings,
  shelf: Shelf,
  previous?: Previous,
): HardwareChoice {
  const { images, warning: imageWarning } = chooseImages(settings.image, shelf, previous);
  const context: Context = { settings, shelf, previous, images };
  const resolutions = preferencesOf(settings).map((each) => resolvePreference(each, context));

  const offers = resolutions.flatMap(({ offer }) => offer ?? []);
  const issues = present([...resolutions.map(({ issue }) => issue), missingImage(offers, context)]);
  const warnings = present([imageWarning, ...resolutions.map(({ warning }) => warning)]);

  const [first, ...fallbacks] = offers;
  if (!first || issues.length > 0) return { withdrawn: false, issues, warnings };
  return {
    hardware: { offers: [first, ...fallbacks], requirements: settings.requirements, images },
    withdrawn: !isOnSale(lookUp(first.serverType, first.location, shelf).state),
    issues,
    warnings,
  };
}

function present<T>(values: readonly (T | undefined)[]): T[] {
  return values.filter((value) => value !== undefined);
}

function preferencesOf({ serverType, location, fallbacks }: HardwareSettings): Preference[] {
  const firstChoice: Preference = {
    serverType,
    location,
    paths: { location: "location", serverType: "serverType", requirements: "requirements" },
  };
  const others = fallbacks.map((fallback, index): Preference => ({
    serverType: fallback.serverType ?? serverType,
    location: fallback.location ?? location,
    paths: {
      location: `fallbacks[${index}].location`,
      serverType: `fallbacks[${index}].serverType`,
      // A fallback has no requirements of its own, so it is its location that fails them.
      requirements: `fallbacks[${index}].location`,
    },
  }));
  return [firstChoice, ...others];
}

function resolvePreference(preference: Preference, context: Context): Resolution {
  const { serverType, location, paths } = preference;
  const locations = locationsOf(context.shelf.types);
  if (!locations.includes(location) && !acceptedOffer(serverType, location, context)) {
    const message = `"${location}" is not one of ${locations.join(", ")}`;
    return { issue: { path: paths.location, message } };
  }

  const picked = serverType ?? pickType(location, context);
  if (typeof picked === "string") return resolveType(picked, preference, context);
  return { issue: { path: paths.requirements, message: picked.reason } };
}

/** A type that is sold out, or that was accepted before it went off sale, earns only a warning. */
function resolveType(name: string, { location, paths }: Preference, context: Context): Resolution {
  const { shelf } = context;
  const { type, state } = lookUp(name, location, shelf);
  const offer =
    type && isOnSale(state) ? toOffer(type, location) : acceptedOffer(name, location, context);

  if (!offer) {
    const problem = type ? `is ${state} in ${location}` : "is no server type that Hetzner lists";
    const message = `"${name}" ${problem}. On offer there: ${availableIn(location, shelf).join(", ")}`;
    return { issue: { path: paths.serverType, message } };
  }
  if (state === "available") return { offer };
  const warning =
    `${describeOffer(offer)} is ${state}, so no server of it can be created. ` +
    `Those that exist stay. Choose another type, or add fallbacks`;
  return { offer, warning };
}

/** A type that Hetzner does not list counts as withdrawn. */
function lookUp(
  name: string,
  location: string,
  { types, now }: Shelf,
): { type?: ServerType; state: Availability } {
  const type = types.find((each) => each.name === name);
  return { type, state: type ? availability(type, location, now) : "withdrawn" };
}

function availableIn(location: string, { types, now }: Shelf): string[] {
  return types
    .filter((type) => availability(type, location, now) === "available")
    .map(({ name }) => name);
}

function acceptedOffer(
  serverType: string | undefined,
  location: string,
  { previous }: Context,
): Offer | undefined {
  return previous?.template.offers.find(
    (offer) => offer.serverType === serverType && offer.location === location,
  );
}

/** The type picked before stays while it can be ordered, whatever prices do. */
function pickType(location: string, context: Context): string | { reason: string } {
  const { settings, shelf, previous } = context;
  const { requirements = [] } = settings;
  const candidates = bootableTypes(context);
  const lastPick = lastPickFor(requirements, location, previous);

  const kept = candidates.find(
    (type) =>
      type.name === lastPick &&
      !unmetRequirement(type, requirements) &&
      availability(type, location, shelf.now) === "available",
  );
  if (kept) return kept.name;

  const cheapest = cheapestType(candidates, requirements, location, shelf.now);
  if (!("reason" in cheapest)) return cheapest.name;
  // With nothing to move to, the group stays editable on the type that it has.
  return lastPick ?? cheapest;
}

function lastPickFor(
  requirements: readonly Requirement[],
  location: string,
  previous?: Previous,
): string | undefined {
  if (!sameJson(previous?.settings.requirements, requirements)) return undefined;
  return previous?.template.offers.find((offer) => offer.location === location)?.serverType;
}

/** When no type has an image, all count, so that the image is blamed and not the requirements. */
function bootableTypes({ shelf, images }: Context): readonly ServerType[] {
  const bootable = shelf.types.filter(({ architecture }) => images[architecture]);
  return bootable.length > 0 ? bootable : shelf.types;
}

/** The newest image of each architecture, or the accepted ones when none is left. */
function chooseImages(
  reference: string,
  shelf: Shelf,
  previous?: Previous,
): { images: Template["images"]; warning?: string } {
  if (shelf.images.length === 0 && previous?.settings.image === reference) {
    const warning =
      `the image "${reference}" is gone, so no server can be created. ` +
      `Those that exist stay. Choose another`;
    return { images: previous.template.images, warning };
  }
  const images: Partial<Record<Architecture, string>> = {};
  const oldestFirst = shelf.images.toSorted(
    (a, b) => Date.parse(a.created) - Date.parse(b.created),
  );
  for (const { architecture, name, id } of oldestFirst) {
    images[architecture] = name === reference ? name : `${id}`;
  }
  return { images };
}

function missingImage(
  offers: readonly Offer[],
  { settings, images }: Context,
): ValidationIssue | undefined {
  const lacking = offers.find(({ architecture }) => !images[architecture]);
  if (!lacking && Object.keys(images).length > 0) return undefined;
  const which = lacking ? ` for ${lacking.architecture} (${lacking.serverType})` : "";
  const message = `no image${which} has the name, id or labels "${settings.image}" in this project`;
  return { path: "image", message };
}

/** Whether a server made from `next` could fail to join where one made from `last` did not. */
export function needsTrying(last: Template, next: Template): boolean {
  return !isCurrentHash(last.userDataHash, next) || hardwareOf(last) !== hardwareOf(next);
}

/** Tells a template from others that would need trying. The group's record stores it. */
export const fingerprintOf = (template: Template): string =>
  `${template.userDataHash}/${hardwareOf(template)}`;

function hardwareOf({ offers, images, networkId, publicIpv4, publicIpv6 }: Template): string {
  const { serverType, location, architecture } = offers[0];
  return [serverType, location, images[architecture], networkId, publicIpv4, publicIpv6].join("/");
}
