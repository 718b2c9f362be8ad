import type * as pulumi from "@pulumi/pulumi";

/** A list of inputs that may be an input itself, or be declared `as const`. */
export type InputList<T> = pulumi.Input<readonly pulumi.Input<T>[]>;

/** The name of something in the Hetzner project, or its id as a number or in digits. */
export type NameOrId = pulumi.Input<string | number>;

/** A length of time in `s`, `m`, `h` and `d`, such as `"90s"`, `"1h30m"` or `"30d"`. */
export type Duration = pulumi.Input<string>;

/** Numbers and booleans stand for their text. An entry that is undefined is left out. */
export type TextMap = Readonly<Record<string, pulumi.Input<string | number | boolean | undefined>>>;

/** Another program's settings, as an object with inputs at any depth or as YAML text. */
export type Settings = pulumi.Input<string | Readonly<Record<string, unknown>>>;

/** One of these words. Other strings compile too, since TypeScript widens a word in a variable. */
export type Word<T extends string> = T | (string & {});
