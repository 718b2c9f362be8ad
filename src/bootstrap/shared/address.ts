import { z } from "zod";
import { refuse } from "../../validate/check";

const isIpv6 = (text: string): boolean => z.ipv6().safeParse(text).success;

/** `host:port` from a URL or a bare host. It is not quoted: a token may stand in its place. */
export function readAddress(text: string, defaultPort: number): string {
  if (/^http:\/\//i.test(text)) refuse("must use https, not http");
  const bare = text.replace(/^https:\/\//i, "").replace(/\/$/, "");
  if (isIpv6(bare)) return `[${bare.toLowerCase()}]:${defaultPort}`;

  const [, host = "", digits] = /^(\[.+\]|[^:]+)(?::(\d{1,5}))?$/.exec(bare) ?? [];
  const port = Number(digits ?? defaultPort);
  const validHost = host.startsWith("[")
    ? isIpv6(host.slice(1, -1))
    : (/^[\d.]+$/.test(host) ? z.ipv4() : z.hostname()).safeParse(host).success;
  if (!validHost || port < 1 || port > 65535) {
    refuse(`must be a host and a port with no path, such as "10.0.0.2:${defaultPort}"`);
  }
  // An unset variable in a template string makes a well-formed host name.
  if (host === "undefined") refuse(`has the host "undefined". Check the value that it is made of`);
  return `${host.toLowerCase()}:${port}`;
}
