// A later release may add an arg and keep the record's format. A controller that overlooked it would
// act against the user's wish. The compiler keeps these lists whole.

import type { Group } from "./groupRecord";
import type {
  GroupSettings,
  HealthCheck,
  MaintenanceWindow,
  RollingUpdate,
  Template,
} from "./types";

type Keys<T> = Readonly<Record<T extends unknown ? keyof T : never, true>>;

const SETTINGS: Keys<GroupSettings> = {
  clusterName: true,
  kubernetesVersion: true,
  network: true,
  subnet: true,
  sshKeys: true,
  publicIpv4: true,
  publicIpv6: true,
  externalCloudProvider: true,
  name: true,
  serverType: true,
  requirements: true,
  location: true,
  locations: true,
  image: true,
  fallbacks: true,
  minSize: true,
  maxSize: true,
  nodeLabels: true,
  serverLabels: true,
  taints: true,
  startupTaints: true,
  rollingUpdate: true,
  expireAfterMs: true,
  repairAfterMs: true,
  controller: true,
  maintenanceWindows: true,
  adopt: true,
  skipAwait: true,
  bootstrapKind: true,
  fromBootstrap: true,
};

const ROLLING_UPDATE: Keys<RollingUpdate> = {
  strategy: true,
  maxSurge: true,
  maxUnavailable: true,
  joinTimeoutMs: true,
  drainTimeoutMs: true,
  minReadyTimeMs: true,
  workloadTimeoutMs: true,
  healthChecks: true,
  soakTimeMs: true,
  deleteAfterDrainTimeout: true,
  deleteLocalVolumes: true,
  keepFailedCanary: true,
  maxReplacements: true,
  paused: true,
  parallel: true,
  background: true,
};

const HEALTH_CHECK: Keys<HealthCheck> = {
  apiVersion: true,
  kind: true,
  namespace: true,
  name: true,
  selector: true,
  condition: true,
  jsonPath: true,
  value: true,
};

const TEMPLATE: Keys<Template> = {
  userDataHash: true,
  equivalentHashes: true,
  userDataChanges: true,
  offers: true,
  pools: true,
  requirements: true,
  images: true,
  networkId: true,
  subnet: true,
  sshKeyIds: true,
  publicIpv4: true,
  publicIpv6: true,
  placementGroupIds: true,
};

const CONTROLLER: Keys<NonNullable<GroupSettings["controller"]>> = { install: true };
const WINDOW: Keys<MaintenanceWindow> = { schedule: true, durationMs: true, timeZone: true };

/** The paths of the settings, and of the template's fields, that this release does not know. */
export function unknownSettings({ settings, template }: Group): string[] {
  const { rollingUpdate, controller, maintenanceWindows = [] } = settings;
  const { healthChecks = [] } = rollingUpdate;
  const paths = [
    ...unknownKeys(settings, SETTINGS, ""),
    ...unknownKeys(rollingUpdate, ROLLING_UPDATE, "rollingUpdate."),
    ...healthChecks.flatMap((each) =>
      unknownKeys(each, HEALTH_CHECK, "rollingUpdate.healthChecks."),
    ),
    ...unknownKeys(controller ?? {}, CONTROLLER, "controller."),
    ...maintenanceWindows.flatMap((each) => unknownKeys(each, WINDOW, "maintenanceWindows.")),
    ...unknownKeys(template, TEMPLATE, "template."),
  ];
  return [...new Set(paths)];
}

const unknownKeys = (object: object, known: object, prefix: string): string[] =>
  Object.keys(object).flatMap((key) => (Object.hasOwn(known, key) ? [] : prefix + key));
