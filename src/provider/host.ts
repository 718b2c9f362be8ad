import { openProject, type Project } from "../clients/hetzner/project";
import { HETZNER_ENDPOINT, hetznerTransport } from "../clients/hetzner/transport";
import { systemClock, type Clock } from "../clients/clock";
import { randomText } from "../clients/random";
import type { Transport } from "../clients/http/transport";
import { KubernetesClient } from "../clients/kubernetes/client";
import { transportFromKubeconfig } from "../clients/kubernetes/transport";
import { Journal } from "../reconcile/report";
import type { Reporter, Session } from "../reconcile/session";
import { NodeGroupError } from "../model/errors";
import { engineReporter } from "./engine";
import type { CommonInputs } from "./state";

/** The world outside the provider's process. A simulation passes its own. */
export interface Surroundings {
  readonly clock: Clock;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly hetzner: (endpoint: string) => Transport;
  readonly kubernetes: (kubeconfig: string) => Promise<Transport>;
  readonly reporter: (componentUrn: string) => Reporter & { flush(): Promise<void> };
  readonly randomText: Session["randomText"];
}

export const realSurroundings: Surroundings = {
  clock: systemClock,
  env: process.env,
  hetzner: hetznerTransport,
  kubernetes: transportFromKubeconfig,
  reporter: engineReporter,
  randomText,
};

export type Access = Pick<CommonInputs, "hcloudToken" | "hcloudEndpoint" | "kubeconfig">;

/** What all groups share for the length of one Pulumi command, which is one process. */
export class Host {
  private readonly projects = new Map<string, Project>();
  private readonly clusters = new Map<string, Promise<Transport>>();
  private readonly journals = new Map<string, Journal>();

  constructor(readonly world: Surroundings) {}

  get environmentToken(): string | undefined {
    return this.world.env.HCLOUD_TOKEN?.trim() || undefined;
  }

  isSet(variable: string): boolean {
    return /^(1|t|true|yes)$/i.test(this.world.env[variable]?.trim() ?? "");
  }

  session(access: Access, report: Reporter): Session {
    const { clock, randomText } = this.world;
    // Loaded at the first request, since a new group's preview makes none.
    const cluster: Transport = async (request) => {
      const connect = (): Promise<Transport> => this.world.kubernetes(access.kubeconfig);
      return (await remember(this.clusters, access.kubeconfig, connect))(request);
    };
    const kubernetes = new KubernetesClient(cluster, clock);
    return { hetzner: this.project(access), kubernetes, report, randomText };
  }

  journal(groupId: string): Journal {
    return remember(this.journals, groupId, () => new Journal());
  }

  private project({ hcloudToken, hcloudEndpoint }: Access): Project {
    const { env, hetzner, clock } = this.world;
    const token = hcloudToken ?? this.environmentToken;
    const endpoint = hcloudEndpoint ?? (env.HCLOUD_ENDPOINT?.trim() || HETZNER_ENDPOINT);
    if (token === undefined) {
      throw new NodeGroupError(
        "there is no Hetzner token. Nothing was changed. Set cluster.hcloudToken, pass an " +
          "hcloud.Provider, run pulumi config set --secret hcloud:token, or export HCLOUD_TOKEN.",
      );
    }
    return remember(this.projects, `${endpoint} ${token}`, () =>
      openProject(hetzner(endpoint), token, clock),
    );
  }
}

function remember<T>(cache: Map<string, T>, key: string, make: () => T): T {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}
