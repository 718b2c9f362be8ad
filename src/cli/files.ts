import { createReadStream } from "node:fs";
import { NodeGroupError } from "../model/errors";

/** Room for a rendered Helm chart, or a kubeconfig with a thousand clusters. */
const MAX_MIB = 16;

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder, not a file",
  EACCES: "permission is denied",
};

/** Reads text to its end: UTF-8, or the UTF-16 that PowerShell's `>` writes. */
export async function readText(
  name: string,
  source: AsyncIterable<Buffer | string>,
): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      chunks.push(Buffer.from(chunk));
      size += chunk.length;
      if (size > MAX_MIB * 2 ** 20) throw new Error(`it is larger than ${MAX_MIB} MiB`);
    }
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    throw new NodeGroupError(`${name} cannot be read: ${CAUSES[code] ?? message}.`);
  }
  const bytes = Buffer.concat(chunks);
  const mark = bytes.toString("hex", 0, 2);
  if (mark === "feff") bytes.subarray(0, bytes.length - (bytes.length % 2)).swap16();
  return new TextDecoder(mark === "feff" || mark === "fffe" ? "utf-16le" : "utf-8").decode(bytes);
}

export function readTextFile(file: string): Promise<string> {
  return readText(file || `""`, createReadStream(file));
}
