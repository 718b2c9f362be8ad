import { z } from "zod";
import type { Bootstrap } from "../../model/types";
import { reading } from "../../validate/check";
import { bootstrapPath } from "../../validate/fields/bootstrap";
import { filledContents } from "../../validate/fields/scalars";
import { refusePath } from "../../validate/fields/yaml";

export const TALOS_PATH = `${bootstrapPath("talos")}.machineConfig`;

export interface TalosBootstrap extends Bootstrap {
  readonly kind: "talos";
  readonly machineConfig: string;
}

const machineConfig = filledContents.transform(
  reading((text) => {
    refusePath(text);
    return text;
  }),
);

export const talosSchema = z
  .strictObject({ machineConfig })
  .transform((fields): TalosBootstrap => ({ kind: "talos", ...fields }));
