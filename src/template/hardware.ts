// From the names in a group's args to a template, given what the Hetzner project has.

import {
  availability,
  describeOffer,
  isOnSale,
  locationsOf,
  toOffer,
  type Availability,
} from "./catalogue";
import {
  describeObjection,
  imageFor,
  imageMisfit,
  networkMisfit,
  type Misfit,
  type Shelf,
} from "./fit";
import { nextPools, poolIssue } from "./pools";
import { cheapestType } from "./requirements";
import { isCurrentHash } from "./drift";
import type { ValidationIssue } from "../model/errors";
import type { Deprecation, ServerType } from "../model/hetzner";
import type { Architecture, GroupSpec, Offer, Requirement, Template } from "../model/types";
import { sameJson } from "../model/json";
import { firstChoices, locationsIn } from "../model/locations";

export const HARDWARE_FIELDS = [
  "serverType",
  "requirements",
  "location",
  "locations",
  "fallbacks",
  "image",
] as const;

export type HardwareSettings = Pick<
  GroupSpec,
  (typeof HARDWARE_FIELDS)[number] | "locationsAsListed"
> & {
  /** The group is to take over servers and rebuild them, for which their type need not be on sale. */
  readonly mayBeWithdrawn?: boolean;
};

/** The last accepted choice. What Hetzner has withdrawn since must not block edits, or destroy. */
export interface Previous {
  readonly settings: HardwareSettings;
  readonly template: Template;
}

export interface HardwareChoice {
  /** Undefined when there are issues. */
  readonly hardware?: Pick<Template, "offers" | "pools" | "requirements" | "images">;
  /** The first choice can no longer be ordered, for good, in any of the group's locations. */
  readonly withdrawn: boolean;
  readonly issues: ValidationIssue[];
  readonly warnings: string[];
}

/** The first choice or a fallback for one of the group's locations, with the group's own settings filled in. */
interface Preference {
  readonly location: string;
  /** Undefined when the requirements pick it. */
  readonly serverType?: string;
  /** Its index in `fallbacks`. Undefined for the first choice. */
  readonly fallback?: number;
  /** The arg to blame for each kind of issue. */
  readonly paths: Readonly<Record<"location" | "serverType" | "requirements", string>>;
}

/** What became of a preference: an offer, unless an issue rules one out. */
interface Outcome extends Findings {
  readonly offer?: Offer;
}

interface Resolution extends Outcome {
  readonly preference: Preference;
}

interface Findings {
  readonly warning?: string;
  readonly issue?: ValidationIssue;
}

interface Context {
  readonly settings: HardwareSettings;
  readonly shelf: Shelf;
  readonly previous?: Previous;
  readonly images: Template["images"];
}

const ARCHITECTURES = ["x86", "arm"] as const;

/** Resolves a group's image, first choice and fallbacks, and reports every issue at once. */
export function chooseHardware(
  settings: HardwareSettings,
  shelf: Shelf,
  previous?: Previous,
): HardwareChoice {
  const chosen = chooseImages(settings.image, shelf, previous);
  const context: Context = { settings, shelf, previous, images: chosen.images };
  const resolutions = locationsIn(settings).flatMap((location) => resolveIn(location, context));
  const pools = nextPools(settings, previous?.template);
  const offers = resolutions.flatMap(({ offer }) => offer ?? []);
  const { images, ...lost } = keepLostImages(offers, context);

  const findings: Findings[] = [
    chosen,
    ...resolutions,
    lost,
    { issue: missingImage(offers, { ...context, images }) },
    ...resolutions.flatMap(({ offer, preference }) =>
      offer ? checkFit(offer, preference, context) : [],
    ),
    { issue: pools && offers.length > 0 ? poolIssue(pools) : undefined },
  ];
  const issues = distinct(findings.map(({ issue }) => issue));
  const warnings = distinct(findings.map(({ warning }) => warning));

  const [first, ...others] = offers;
  if (!first || issues.length > 0) return { withdrawn: false, issues, warnings };
  const withdrawn = firstChoices({ offers: [first, ...others], pools })
    .filter(({ serverType, location }) => !isOnSale(lookUp(serverType, location, shelf).state))
    .map(({ location }) => location);
  return {
    hardware: {
      offers: [first, ...others],
      ...(pools && { pools: { ...pools, ...(withdrawn.length > 0 && { withdrawn }) } }),
      requirements: settings.requirements,
      images,
    },
    withdrawn: withdrawn.length === locationsIn(settings).length,
    issues,
    warnings,
  };
}

function present<T>(values: readonly (T | undefined)[]): T[] {
  return values.filter((value) => value !== undefined);
}

/** What is found for each location alike is said once. */
function distinct<T>(values: readonly (T | undefined)[]): T[] {
  return [...new Map(present(values).map((value) => [JSON.stringify(value), value])).values()];
}

function resolveIn(location: string, context: Context): Resolution[] {
  const resolutions = preferencesOf(location, context.settings).map((preference) => ({
    preference,
    ...resolvePreference(preference, context),
  }));
  return withoutEchoes(resolutions, context);
}

/** A fallback that leaves an arg to the group fails when that arg does, which is said only once. */
function withoutEchoes(resolutions: Resolution[], { settings, shelf }: Context): Resolution[] {
  const [first] = resolutions;
  if (!first?.issue) return resolutions;
  const key = first.issue.path === first.preference.paths.location ? "location" : "serverType";
  return resolutions.map((each, index) => {
    const fallback = settings.fallbacks[index - 1];
    if (!fallback || fallback[key]) return each;
    const hasOwnFault = fallback.location && !locationsOf(shelf.types).includes(fallback.location);
    return hasOwnFault ? each : { ...each, issue: undefined };
  });
}

function preferencesOf(location: string, settings: HardwareSettings): Preference[] {
  const { serverType, fallbacks, locations, locationsAsListed = locations } = settings;
  const path = locationsAsListed ? `locations[${locationsAsListed.indexOf(location)}]` : "location";
  const firstChoice: Preference = {
    serverType,
    location,
    paths: { location: path, serverType: "serverType", requirements: "requirements" },
  };
  const others = fallbacks.map((fallback, index): Preference => ({
    serverType: fallback.serverType ?? serverType,
    location: fallback.location ?? location,
    fallback: index,
    paths: {
      location: locations ? path : `fallbacks[${index}].location`,
      serverType: `fallbacks[${index}].serverType`,
      // A fallback has no requirements of its own, so it is its location that fails them.
      requirements: `fallbacks[${index}].location`,
    },
  }));
  return [firstChoice, ...others];
}

function resolvePreference(preference: Preference, context: Context): Outcome {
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
function resolveType(name: string, { location, paths }: Preference, context: Context): Outcome {
  const { shelf } = context;
  const { type, state } = lookUp(name, location, shelf);
  const isUsable = isOnSale(state) || (state === "withdrawn" && context.settings.mayBeWithdrawn);
  const offer = type && isUsable ? toOffer(type, location) : acceptedOffer(name, location, context);

  if (!offer) {
    const problem = type ? `is ${state} in ${location}` : "is no server type that Hetzner lists";
    const message = `"${name}" ${problem}. ${suggestTypes(location, context)}`;
    return { issue: { path: paths.serverType, message } };
  }
  const what = describeOffer(offer);
  if (state === "available") {
    const { deprecation } = type?.locations.find((each) => each.name === location) ?? {};
    return { offer, warning: announceEnd(what, deprecation) };
  }
  const isElsewhere = context.settings.locations?.some(
    (each) => lookUp(name, each, shelf).state === "available",
  );
  const cover = isElsewhere
    ? "The other locations cover that, unless a volume or a pod's selector ties a node there"
    : "Fallbacks cover that";
  const warning =
    state === "sold out"
      ? `${what} is listed as sold out, so an order for it may fail. ${cover}`
      : `${what} is ${state}, so no server of it can be created. ` +
        `Those that exist stay. Choose another type, or add fallbacks`;
  return { offer, warning };
}

function announceEnd(what: string, deprecation?: Deprecation | null): string | undefined {
  const day = deprecation?.unavailable_after.slice(0, 10);
  return day && `Hetzner retires ${what} on ${day}. Choose another before then`;
}

/** Only a first choice is refused: a launch passes over a fallback. */
function checkFit(offer: Offer, { fallback, paths }: Preference, context: Context): Findings[] {
  const { settings, shelf, images, previous } = context;
  const last = previous?.template;
  const { architecture } = offer;
  const isSameOffer = last && isFirstChoice(offer, last);
  const judge = (misfit: Misfit | undefined, path: string, isSameInput: boolean): Findings => {
    if (!misfit) return {};
    const problem = `no ${describeOffer(offer)} can be created: ${describeObjection(misfit)}`;
    if (fallback !== undefined)
      return { warning: `fallbacks[${fallback}] is of no use, since ${problem}` };
    // The same `up` may be about to add one.
    if (misfit.kind === "no subnet") return { warning: `as yet, ${problem}. Add one` };
    if (isSameOffer && isSameInput) return { warning: `${problem}. The servers that exist stay` };
    return { issue: { path, message: problem } };
  };
  return [
    judge(imageMisfit(offer, shelf), "image", last?.images[architecture] === images[architecture]),
    judge(networkMisfit(offer, shelf), paths.location, last?.networkId === shelf.network?.id),
    {
      warning: announceEnd(
        `the image "${settings.image}"`,
        imageFor(architecture, shelf)?.deprecation,
      ),
    },
  ];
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

/** The types that would do in place of one that `location` lacks. */
function suggestTypes(location: string, { settings: { locations }, shelf }: Context): string {
  const names = shelf.types
    .filter((type) =>
      (locations ?? [location]).every(
        (each) => availability(type, each, shelf.now) === "available",
      ),
    )
    .map(({ name }) => name);
  if (!locations) return `On offer there: ${names.join(", ")}`;
  return `On offer in each of locations: ${names.join(", ") || "none"}`;
}

function isFirstChoice(offer: Offer, template: Template): boolean {
  return firstChoices(template).some((each) => describeOffer(each) === describeOffer(offer));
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
  const { settings, shelf, previous, images } = context;
  const { requirements = [] } = settings;
  const isInStock = (type: ServerType): boolean =>
    availability(type, location, shelf.now) === "available";
  const cheapestOf = (types: readonly ServerType[]): ServerType | { reason: string } =>
    cheapestType(types, requirements, location, shelf.now);

  const bootable = shelf.types.filter(
    (type) => images[type.architecture] && !imageMisfit(type, shelf),
  );
  const lastPick = lastPickFor(requirements, location, previous);
  const kept = cheapestOf(bootable.filter(({ name }) => name === lastPick));
  const picks = [kept, cheapestOf(bootable)].filter((pick) => "name" in pick);
  const pick = picks.find(isInStock) ?? picks[0];
  if (pick) return pick.name;

  // With nothing to move to, the group stays editable on the type that it has.
  if (lastPick !== undefined) return lastPick;
  // If only the image is in the way, it is blamed, and not the requirements.
  const unbootable = cheapestOf(shelf.types);
  return "name" in unbootable ? unbootable.name : unbootable;
}

function lastPickFor(
  requirements: readonly Requirement[],
  location: string,
  previous?: Previous,
): string | undefined {
  if (!sameJson(previous?.settings.requirements, requirements)) return undefined;
  return previous?.template.offers.find((offer) => offer.location === location)?.serverType;
}

/** The newest image of each architecture, or the accepted ones when none is left. */
function chooseImages(
  reference: string,
  shelf: Shelf,
  previous?: Previous,
): { images: Template["images"]; warning?: string } {
  const found = present(ARCHITECTURES.map((architecture) => imageFor(architecture, shelf)));
  if (found.length === 0 && previous?.settings.image === reference) {
    const warning =
      `the image "${reference}" is gone, so no server can be created. ` +
      `Those that exist stay. Choose another`;
    return { images: previous.template.images, warning };
  }
  const images: Partial<Record<Architecture, string>> = {};
  for (const { architecture, name, id } of found) {
    images[architecture] = name === reference ? name : `${id}`;
  }
  return { images };
}

/** An accepted offer keeps its image when that is gone for its architecture alone. */
function keepLostImages(
  offers: readonly Offer[],
  context: Context,
): { images: Template["images"]; warning?: string } {
  const { settings, previous, images } = context;
  const lacking = offers.filter(({ architecture }) => !images[architecture]);
  const areAccepted = lacking.every((each) =>
    acceptedOffer(each.serverType, each.location, context),
  );
  if (!lacking[0] || !areAccepted || previous?.settings.image !== settings.image) return { images };
  const warning =
    `the image "${settings.image}" is gone for ${lacking[0].architecture}, so no ` +
    `${lacking.map(describeOffer).join(" or ")} can be created. Those that exist stay`;
  return { images: { ...previous.template.images, ...images }, warning };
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
  const tried = hardwareOf(last);
  const isUntried = hardwareOf(next).some((each) => !tried.includes(each));
  return isUntried || !isCurrentHash(last.userDataHash, next);
}

/** Tells a template from others that would need trying. The group's record stores it. */
export const fingerprintOf = (template: Template): string =>
  `${template.userDataHash}/${hardwareOf(template).join(",")}`;

/** One entry for each of the group's locations. */
function hardwareOf(template: Template): string[] {
  const { images, networkId, publicIpv4, publicIpv6 } = template;
  return firstChoices(template).map(({ serverType, location, architecture }) =>
    [serverType, location, images[architecture], networkId, publicIpv4, publicIpv6].join("/"),
  );
}
