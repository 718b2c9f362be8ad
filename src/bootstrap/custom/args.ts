import { z } from "zod";
import type { Bootstrap, Registration } from "../../model/types";
import { bootstrapPath } from "../../validate/fields/bootstrap";
import { filledContents } from "../../validate/fields/scalars";

export const CUSTOM_PATH = `${bootstrapPath("custom")}.userData`;

export interface CustomBootstrap extends Bootstrap {
  readonly kind: "custom";
  readonly userData: string | ((registration: Registration) => string);
}

const userDataFunction = z
  .unknown()
  .check((context) => {
    if (typeof context.value === "function") return;
    context.issues.push({ code: "invalid_type", expected: "function", input: context.value });
  })
  .transform((render) => render as CustomBootstrap["userData"]);

export const customSchema = z
  .strictObject({ userData: z.union([filledContents, userDataFunction]) })
  .transform((fields): CustomBootstrap => ({ kind: "custom", ...fields }));
