import type { Clock } from "../../../src/testing";

/** What has happened in a month, and which rules it broke. */
export class Trace {
  readonly lines: string[] = [];
  readonly broken: string[] = [];

  constructor(private readonly clock: Clock) {}

  note(text: string) {
    const time = new Date(this.clock.now()).toISOString().slice(5, 21).replace("T", " ");
    this.lines.push(`${time}  ${text.replaceAll("\n", " | ")}`);
  }

  /** A number stands for one of the promises. */
  fail(rule: number | string, evidence: string) {
    const name = typeof rule === "number" ? `promise ${rule}` : `the rule "${rule}"`;
    this.broken.push(`${name} is broken: ${evidence}`);
    this.note(`!!! ${this.broken.at(-1)}`);
  }
}
