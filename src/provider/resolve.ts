import { hashedSettings } from "../bootstrap";
import type { Project } from "../clients/hetzner/project";
import { chooseHardware, HARDWARE_FIELDS, type HardwareChoice } from "../template/hardware";
import { hasSubnet, subnetFault } from "../template/subnet";
import { changesIn, nextHistory, type UserDataHistory } from "../template/userDataHistory";
import { InvalidArgsError, type ValidationIssue } from "../model/errors";
import type { Network } from "../model/hetzner";
import type { GroupSettings, GroupSpec, Template } from "../model/types";
import { isKnown, knownFields, UNKNOWN, type MaybeUnknown, type Unknown } from "../model/unknown";
import type { Session } from "./host";
import type { CheckedServerGroup, InPreview, ServerGroupInputs } from "./state";

const SUBNET = "cluster.subnet";

type Settings = MaybeUnknown<GroupSettings & Pick<GroupSpec, "locationsAsListed">>;

export interface Resolved {
  readonly template: Template | Unknown;
  readonly withdrawn: boolean | Unknown;
  readonly userDataHistory: UserDataHistory | Unknown;
}

/** Looks up a group's type, image, network and keys. Whatever is known already is checked. */
export async function resolveTemplate(
  { clients, controls, log }: Session,
  news: InPreview<ServerGroupInputs>,
  settings: Settings,
  olds: Partial<CheckedServerGroup>,
): Promise<Resolved> {
  const { catalogue } = clients.hetzner;
  const issues: ValidationIssue[] = [];
  const lookUp = async <T>(
    path: string,
    reference: string,
    kind: "network" | "SSH key",
    find: (reference: string) => Promise<T | undefined>,
  ): Promise<T | Unknown> => {
    if (!isKnown(reference)) return UNKNOWN;
    const found = await find(reference);
    if (found === undefined) {
      issues.push({
        path,
        message: `the project has no ${kind} with the name or id "${reference}"`,
      });
    }
    return found ?? UNKNOWN;
  };
  const findNetwork = (reference: string): Promise<Network | undefined> =>
    catalogue.network(reference, (found) => hasSubnet(found, settings.subnet));
  const findKey = (reference: string): Promise<number | undefined> => catalogue.sshKeyId(reference);

  const { sshKeys, publicIpv4, publicIpv6 } = settings;
  const [network, sshKeyIds] = await Promise.all([
    settings.network === undefined
      ? undefined
      : lookUp("cluster.network", settings.network, "network", findNetwork),
    sshKeys === UNKNOWN
      ? UNKNOWN
      : Promise.all(
          sshKeys.map((key, index) => lookUp(`cluster.sshKeys[${index}]`, key, "SSH key", findKey)),
        ),
  ]);
  const choice = await choose(
    clients.hetzner,
    settings,
    network === UNKNOWN ? undefined : network,
    olds,
  );
  const { subnet } = settings;
  const fault =
    subnet && isKnown(subnet) && network && network !== UNKNOWN && subnetFault(subnet, network);
  if (fault && !fault.canBeAdded) issues.push({ path: SUBNET, message: fault.message });
  else if (fault) log.warn(`${SUBNET}: as yet, ${fault.message}`, "subnet-missing");
  issues.unshift(...(choice?.issues ?? []));
  if (issues.length > 0) throw new InvalidArgsError("it", issues);
  choice?.warnings.forEach((warning) => log.warn(warning, "hardware"));
  if (sshKeys !== UNKNOWN && sshKeys.length === 0 && settings.maxSize !== 0) {
    controls.report.warn({ kind: "no SSH key", hasSudo: settings.bootstrapKind !== "talos" });
  }

  const placementGroupIds = isKnown(news.placementGroupIds)
    ? news.placementGroupIds.map(Number)
    : UNKNOWN;
  const userDataHistory = historyOf(olds, news);
  const userDataChanges = userDataHistory === UNKNOWN ? UNKNOWN : changesIn(userDataHistory);
  const rest = {
    userDataHash: news.userDataHash,
    ...(news.equivalentHashes && { equivalentHashes: news.equivalentHashes }),
    ...(userDataChanges && { userDataChanges }),
    networkId: network === UNKNOWN ? UNKNOWN : network?.id,
    ...(subnet && { subnet }),
    sshKeyIds,
    publicIpv4,
    publicIpv6,
    placementGroupIds,
  };
  const template =
    choice?.hardware && isKnown(rest) ? ({ ...choice.hardware, ...rest } as Template) : UNKNOWN;
  return { template, withdrawn: choice?.withdrawn ?? UNKNOWN, userDataHistory };
}

function historyOf(
  { userDataHistory, userDataHash, settings }: Partial<CheckedServerGroup>,
  news: InPreview<ServerGroupInputs>,
): UserDataHistory | Unknown {
  if (!isKnown(news.userDataHistory)) return UNKNOWN;
  const ofFirstRelease = userDataHash && settings ? [hashedSettings(userDataHash, settings)] : [];
  return news.userDataHistory.reduce(nextHistory, userDataHistory ?? ofFirstRelease);
}

/** A preview only warns of a subnet that the same `up` may add. By now it has to be there. */
export async function requireSubnet({ catalogue }: Project, template: Template): Promise<void> {
  const { networkId, subnet } = template;
  if (!subnet) return;
  const network = await catalogue.network(`${networkId}`, (found) => hasSubnet(found, subnet));
  const fault = network && subnetFault(subnet, network);
  if (fault) throw new InvalidArgsError("it", [{ path: SUBNET, message: fault.message }]);
}

async function choose(
  { catalogue, remoteClock }: Project,
  parsed: Settings,
  network: Network | undefined,
  { settings, template }: Partial<CheckedServerGroup>,
): Promise<HardwareChoice | undefined> {
  const wanted = knownFields(parsed, [...HARDWARE_FIELDS, "locationsAsListed"]);
  if (!wanted) return undefined;
  const [types, images, locations] = await Promise.all([
    catalogue.serverTypes(),
    catalogue.images(wanted.image),
    network && catalogue.locations(),
  ]);
  const { adopt, rollingUpdate } = parsed;
  const mayRebuild = rollingUpdate === UNKNOWN || rollingUpdate.strategy === "rebuild";
  const mayBeWithdrawn = !template && adopt !== undefined && mayRebuild;
  return chooseHardware(
    { ...wanted, mayBeWithdrawn },
    { types, images, network, locations, now: remoteClock.now() },
    settings && template && { settings, template },
  );
}
