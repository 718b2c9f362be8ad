// The JSON that the autoscaler's Hetzner provider reads when it starts.

import { newNodeLabels } from "../explain/nodeLabels";
import { expectedOnNodes } from "../model/expectedOnNodes";
import { Label } from "../model/keys";
import { mergeLabels } from "../model/labels";
import type { Labels, Taint, Template } from "../model/types";
import { poolId, type Pool } from "./pools";

/** Image names or ids. */
export interface ImagesForArch {
  readonly amd64?: string;
  readonly arm64?: string;
}

/** A group's entry in the autoscaler's `nodeConfigs`. */
export interface NodeConfig {
  /** The user data of each server. It holds the join token. */
  readonly cloudInit: string;
  /** What the autoscaler expects on a new node, like `taints`. It sets neither itself. */
  readonly labels: Labels;
  readonly taints: readonly Required<Taint>[];
  readonly serverLabels: Labels;
  readonly imagesForArch: ImagesForArch;
  readonly placementGroup?: string;
  readonly subnetIPRange?: string;
}

/** What the autoscaler needs for one location of a group: a `--nodes` flag, and its config. */
export interface AutoscalerPool {
  /** The pool's id, which is also its key in `nodeConfigs`. */
  readonly name: string;
  readonly serverType: string;
  readonly location: string;
  /** This location's share of the group's `minSize`. */
  readonly minSize: number;
  /** Its share of `maxSize`. Left out if the group has none. */
  readonly maxSize?: number;
  readonly config: NodeConfig;
}

export interface ClusterConfig {
  /** Releases before 1.34 read this in place of each group's own. */
  readonly imagesForArch: ImagesForArch;
  readonly nodeConfigs: Readonly<Record<string, NodeConfig>>;
}

/** The labels that every release of the autoscaler works out for itself. */
const ASSUMED_LABELS = [
  "kubernetes.io/hostname",
  "kubernetes.io/arch",
  "beta.kubernetes.io/arch",
  "beta.kubernetes.io/os",
  "beta.kubernetes.io/instance-type",
  "topology.kubernetes.io/region",
];

export function nodeConfig(pool: Pool): NodeConfig {
  const { userDataHash, placementGroupIds, subnet } = pool.template;
  const [placementGroupId] = placementGroupIds;
  return {
    cloudInit: pool.userData,
    labels: expectedLabels(pool),
    taints: expectedOnNodes(pool).taints.map(({ key, value = "", effect }) => ({
      key,
      value,
      effect,
    })),
    serverLabels: mergeLabels(pool.serverLabels, {
      [Label.group]: poolId(pool),
      [Label.userDataHash]: userDataHash,
    }),
    imagesForArch: imagesForArch(pool.template),
    ...(placementGroupId !== undefined && { placementGroup: String(placementGroupId) }),
    ...(subnet && { subnetIPRange: subnet }),
  };
}

export function autoscalerPool(pool: Pool): AutoscalerPool {
  const { minSize, maxSize, template } = pool;
  const [{ serverType, location }] = template.offers;
  const sizes = { minSize, ...(maxSize !== undefined && { maxSize }) };
  return { name: poolId(pool), serverType, location, ...sizes, config: nodeConfig(pool) };
}

export function clusterConfig(pools: readonly Pool[]): ClusterConfig {
  const entries = pools.map((pool) => [poolId(pool), nodeConfig(pool)] as const);
  return {
    imagesForArch: entries.reduce(
      (all, [, { imagesForArch }]) => ({ ...all, ...imagesForArch }),
      {},
    ),
    nodeConfigs: Object.fromEntries(entries),
  };
}

/** A pod that selects a label which is missing here never scales the pool from zero. */
function expectedLabels(pool: Pool): Labels {
  const { nodeLabels, externalCloudProvider } = expectedOnNodes(pool);
  const [offer] = pool.template.offers;
  const shape = { name: "", size: 0, taints: [], offer, nodeLabels, externalCloudProvider };
  return Object.fromEntries(
    Object.entries(newNodeLabels(shape)).filter(
      ([key]) => Object.hasOwn(nodeLabels, key) || !ASSUMED_LABELS.includes(key),
    ),
  );
}

/** A pool has one server type, so it needs the image for that architecture alone. */
function imagesForArch({ offers: [{ architecture }], images }: Template): ImagesForArch {
  return { [architecture === "arm" ? "arm64" : "amd64"]: images[architecture] };
}
