import { z } from "zod";
import { isRecord, reading } from "../../validate/check";
import { line, optional } from "../../validate/fields/scalars";
import { type CloudInitBootstrap, config } from "../shared/cloudInitDistribution";
import { type Discovery, readEndpoint, readHash, readJoinCommand, readToken } from "./discovery";

export interface KubeadmBootstrap extends CloudInitBootstrap, Discovery {
  readonly kind: "kubeadm";
}

const hash = line.transform(reading(readHash));

const byFields = z
  .strictObject({
    endpoint: line.transform(reading(readEndpoint)),
    token: line.transform(reading(readToken)),
    caCertHash: z.union([hash.transform((one) => [one]), z.array(hash).min(1).max(20)]),
    joinCommand: z.null().optional(),
    config,
  })
  .transform(({ endpoint, token, caCertHash, config }): KubeadmBootstrap => ({
    kind: "kubeadm",
    endpoint,
    token,
    caCertHashes: caCertHash,
    config,
  }));

const unused = optional(z.never({ error: "is not used beside joinCommand. Remove one of them" }));

const byCommand = z
  .strictObject({
    joinCommand: line.transform(reading(readJoinCommand)),
    endpoint: unused,
    token: unused,
    caCertHash: unused,
    config,
  })
  .transform(({ joinCommand, config }): KubeadmBootstrap => ({
    kind: "kubeadm",
    ...joinCommand,
    config,
  }));

export function kubeadmSchema(args: unknown): z.ZodType<KubeadmBootstrap> {
  return isRecord(args) && args.joinCommand != null ? byCommand : byFields;
}
