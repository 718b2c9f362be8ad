import fs from "node:fs";
import path from "node:path";
import { REPOSITORY } from "../support/engine/workspace";

export interface Snippet {
  /** From the repository's root. */
  readonly page: string;
  /** The line of the opening fence. */
  readonly line: number;
  readonly code: string;
}

/** The TypeScript blocks of a Markdown page. */
export function snippetsOf(page: string): Snippet[] {
  const text = fs.readFileSync(path.join(REPOSITORY, page), "utf8");
  return [...text.matchAll(/^ *```(?:ts|typescript)\b.*\r?\n([^]*?)^ *```/gm)].map((match) => ({
    page,
    line: text.slice(0, match.index).split("\n").length,
    code: match[1],
  }));
}
