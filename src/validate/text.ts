/** A file's text with no byte order mark, and with Unix line ends. */
export function normalizeText(text: string): string {
  return text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
}

/** Whether these are the bytes of UTF-16, as PowerShell's `>` writes them, read as UTF-8. */
export function isMisreadUtf16(text: string): boolean {
  return /^(\uFFFD{2})?\0?([^\0]\0){2}/.test(text);
}

const HINTS: readonly (readonly [sign: RegExp, hint: string])[] = [
  [/^\s*```/, "Remove the Markdown fence"],
  [/\u00A0/, "Replace the no-break space with a plain one"],
  [/^\s*\/[/*]/, "Remove the comment, or start it with #"],
];

/** What to do about a line that cannot be read, if it shows a mishap of copy and paste. */
export function pastingHint(line: string): string | undefined {
  return HINTS.find(([sign]) => sign.test(line))?.[1];
}
