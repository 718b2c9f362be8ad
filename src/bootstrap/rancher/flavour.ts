import type { Mapping } from "../shared/data";

/** Where k3s and RKE2 differ. */
export interface Flavour {
  readonly kind: string;
  /** What a release's build is called, less its number: `k3s` in `v1.34.3+k3s1`. */
  readonly buildPrefix: string;
  /** Reads the arg `server` as `host:port`. It may `refuse`. */
  readServer(text: string): string;
  /** The agent's config keys, if it exits on any other. Without them, it skips what it does not know. */
  readonly onlyKeys?: ReadonlySet<string>;
  /** The config key that names the interface of the pod network, if there is one. */
  readonly interfaceKey?: string;
  /** What hands the node to Hetzner's cloud controller. */
  readonly external: {
    readonly config?: Mapping;
    readonly kubeletArg?: string;
    /** A config key that the agent refuses beside it. */
    readonly excludes?: string;
  };
  /** Shell that installs and starts the agent. */
  install(version: string): string;
}
