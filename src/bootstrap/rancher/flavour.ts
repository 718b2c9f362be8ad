import type { Mapping } from "../shared/data";

/** Where k3s and RKE2 differ. */
export interface Flavour {
  readonly kind: string;
  /** What a release's build is called, less its number: `k3s` in `v1.34.3+k3s1`. */
  readonly buildPrefix: string;
  /** Where to look after cloud-init's log, as the end of a sentence. */
  readonly agentLog: string;
  /** Reads the arg `server` as `host:port`. It may `refuse`. */
  readServer(text: string): string;
  /** Config keys that bind the agent to the private network, and their shell variables. */
  readonly privateKeys: Readonly<Record<string, "$address" | "$nic">>;
  /** What hands the node to Hetzner's cloud controller. */
  readonly external: { readonly config?: Mapping; readonly kubeletArg?: string };
  /** Shell that installs and starts the agent. */
  install(version: string): string;
}
