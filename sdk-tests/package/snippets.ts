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
  return blocksOf(page, "ts|typescript");
}

/** The blocks of a Markdown page in one language, given as a pattern of its names. */
export function blocksOf(page: string, language: string): Snippet[] {
  const text = fs.readFileSync(path.join(REPOSITORY, page), "utf8");
  const block = new RegExp(String.raw`^ *\`{3}(?:${language})\b.*\r?\n([^]*?)^ *\`{3}`, "gm");
  return [...text.matchAll(block)].map((match) => ({
    page,
    line: text.slice(0, match.index).split("\n").length,
    code: match[1],
  }));
}
