// How a node finds and trusts its cluster, given field by field or as the command that kubeadm prints.

import { refuse } from "../../validate/check";
import { readAddress } from "../shared/address";

export interface Discovery {
  /** `host:port`, with no scheme. */
  readonly endpoint: string;
  readonly token: string;
  /** Each is `sha256:<hex>`. Empty when a pasted command skips the CA check. */
  readonly caCertHashes: readonly string[];
}

const PRINT = "`kubeadm token create --ttl 0 --print-join-command`";

export const readEndpoint = (text: string): string => readAddress(text, 6443);

export function readToken(text: string): string {
  if (/^[a-z0-9]{6}\.[a-z0-9]{16}$/.test(text)) return text;
  return refuse(
    `needs a token of 6 and 16 lower-case letters or digits with a dot between, as from ${PRINT}`,
  );
}

export function readHash(text: string): string {
  const hex = /^(?:sha256:)?([0-9a-f]{64})$/.exec(text.toLowerCase())?.[1];
  if (hex) return `sha256:${hex}`;
  return refuse(`needs a CA hash of "sha256:" and 64 hex digits, as from ${PRINT}`);
}

/** The words after `kubeadm join`, with `--flag=value` left whole. */
function argumentsOf(command: string): string[] {
  const words = command.replace(/["']/g, "").match(/[^\s\\]+/g) ?? [];
  const join = words.findIndex(
    (word, index) => word === "join" && /(^|\/)kubeadm$/.test(words[index - 1] ?? ""),
  );
  if (join < 0) refuse(`is not a kubeadm join command. Paste what ${PRINT} prints`);
  return words.slice(join + 1);
}

export function readJoinCommand(command: string): Discovery {
  const words = argumentsOf(command);
  if (words.some((word) => /^--(control-plane|certificate-key)(=|$)/.test(word))) {
    refuse(`joins a control-plane node (--control-plane). For workers, paste what ${PRINT} prints`);
  }
  const endpoints: string[] = [];
  const caCertHashes: string[] = [];
  let token: string | undefined;
  let skipsCa = false;

  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, flag, inline] = /^--?([a-z][a-z-]*)(?:=(.*))?$/.exec(word) ?? [];
    const value = (): string => inline ?? words.shift() ?? "";
    if (flag === undefined) endpoints.push(word);
    else if (flag === "token" || flag === "discovery-token") token = readToken(value());
    else if (flag === "discovery-token-ca-cert-hash") {
      caCertHashes.push(...value().split(",").map(readHash));
    } else if (flag === "discovery-token-unsafe-skip-ca-verification") skipsCa = inline !== "false";
    else if (flag === "v") value();
    else refuse(`has the flag --${flag}. Remove it, and put its setting in kubeadm.config`);
  }

  const [endpoint, ...others] = endpoints;
  if (!endpoint || others.length > 0) {
    refuse(`must be one command with one endpoint. Paste what ${PRINT} prints, and nothing else`);
  }
  if (!token) refuse(`has no --token. Paste what ${PRINT} prints`);
  if (caCertHashes.length === 0 && !skipsCa) {
    refuse(`has no --discovery-token-ca-cert-hash. Paste what ${PRINT} prints`);
  }
  return { endpoint: readEndpoint(endpoint), token, caCertHashes };
}
