import { z } from "zod";
import { reading } from "../../validate/check";
import { line } from "../../validate/fields/scalars";
import { type CloudInitBootstrap, config } from "../shared/cloudInitDistribution";
import type { Flavour } from "./flavour";

export interface RancherBootstrap extends CloudInitBootstrap {
  /** `https://host:port` */
  readonly server: string;
  readonly token: string;
}

export function rancherSchema(flavour: Flavour): z.ZodType<RancherBootstrap> {
  return z
    .strictObject({
      server: line.transform(reading((text) => `https://${flavour.readServer(text)}`)),
      token: line.refine((token) => !/\p{Cc}/u.test(token), "must be a single line of text"),
      config,
    })
    .transform((fields) => ({ kind: flavour.kind, ...fields }));
}
