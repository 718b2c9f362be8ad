/** What the cluster shows of the controller that was installed for a group. */
export interface InstalledController {
  /** It is `missing` if the group has joined none or its Deployment is gone. */
  readonly state: "running" | "unavailable" | "missing" | "unknown";
  readonly deployment?: { readonly namespace: string; readonly name: string };
  /** Since when it is unavailable, by the cluster's clock. One that is scaled to zero does not say. */
  readonly since?: number;
}
