// Which forms of an arg the SDKs offer. The plugin takes them all, but Go has no unions and Python
// translates no keys inside one, so a union stays only where each form says something of its own.

import type { Form } from "./components";

const has = (forms: readonly Form[], kind: Form["kind"]): boolean =>
  forms.some((form) => form.kind === kind);

/** With `string` first, a number or a boolean stands for its text. A `number` first is a count. */
export const isText = (forms: readonly Form[]): boolean => forms[0]?.kind === "string";

/** `true` is short for an object with every default. */
export const isSwitch = (forms: readonly Form[]): boolean =>
  has(forms, "boolean") && has(forms, "object");

export const takesFunction = (forms: readonly Form[]): boolean => has(forms, "function");

/** Inside a union Go has no types left to lose, so there a text keeps its other forms. */
export function offeredForms(forms: readonly Form[], insideUnion: boolean): readonly Form[] {
  if (isSwitch(forms)) return forms.filter(({ kind }) => kind !== "boolean");
  if (!isText(forms)) return forms;

  // An object with no name is a longer way to write the text, as `{ name }` is for a Secret's.
  const offered = forms.filter((form) =>
    form.kind === "object" ? form.name !== undefined : form.kind !== "function",
  );
  const isScalar = offered.every(({ kind }) => ["string", "number", "boolean"].includes(kind));
  return isScalar && !insideUnion ? offered.slice(0, 1) : offered;
}
