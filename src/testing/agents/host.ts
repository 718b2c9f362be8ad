import { asList, asText, dig, readYaml } from "./agent";
import { type Host, Shell } from "./shell";

/** The host after cloud-init, or undefined for user data that cloud-init would not act on. */
export function readHost(userData: string): Host | undefined {
  const host: Host = { files: new Map(), commands: [] };
  if (userData.startsWith("#!")) {
    new Shell(host).read(userData.replaceAll("\r\n", "\n"));
    return host;
  }
  if (!userData.trimStart().startsWith("#cloud-config")) return undefined;

  const [config] = readYaml(userData, "the cloud-config");
  for (const file of asList(dig(config, "write_files"))) {
    const content = dig(file, "content");
    const encoding = /^(b64|base64)$/.test(String(dig(file, "encoding"))) ? "base64" : "utf8";
    const text = Buffer.from(typeof content === "string" ? content : "", encoding).toString();
    host.files.set(asText(dig(file, "path"), "a path in write_files"), text);
  }
  for (const stage of ["bootcmd", "runcmd"]) {
    const lines = asList(dig(config, stage)).map((line) =>
      Array.isArray(line) ? line.map(quote).join(" ") : asText(line ?? ":", `a line of ${stage}`),
    );
    new Shell(host).read(lines.join("\n"));
  }
  return host;
}

function quote(word: unknown): string {
  return `'${String(word).replaceAll("'", String.raw`'\''`)}'`;
}
