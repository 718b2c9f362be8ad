/** What other tools call our keys. Where there are several, the first that fits the place wins. */
const CONFUSIONS: ReadonlyMap<string, readonly string[]> = new Map(
  Object.entries({
    labels: ["nodeLabels", "podLabels"],
    annotations: ["podAnnotations"],
    cloudlabels: ["serverLabels"],
    tags: ["serverLabels"],
    nodetaints: ["taints"],
    instancetype: ["serverType"],
    instancetypes: ["serverType"],
    machinetype: ["serverType"],
    type: ["serverType", "strategy"],
    rebuild: ["strategy"],
    count: ["size"],
    instancecount: ["size"],
    nodecount: ["size"],
    replicas: ["size"],
    desiredcapacity: ["size"],
    desiredsize: ["size"],
    min: ["minSize"],
    mininstances: ["minSize"],
    minnodes: ["minSize"],
    max: ["maxSize"],
    maxinstances: ["maxSize"],
    maxnodes: ["maxSize"],
    region: ["location"],
    zone: ["location"],
    datacenter: ["location"],
    regions: ["locations"],
    zones: ["locations"],
    availabilityzones: ["locations"],
    datacenters: ["locations"],
    userdata: ["cloudInit", "machineConfig"],
    cloudconfig: ["cloudInit"],
    kubeletextraargs: ["kubeletArgs"],
    autoscaling: ["autoscaler"],
    firewall: ["firewallRules"],
    maintenancewindow: ["maintenanceWindows"],
    cron: ["schedule"],
    tz: ["timeZone"],
    clustername: ["name"],
    version: ["kubernetesVersion"],
    networkid: ["network"],
    token: ["hcloudToken"],
    url: ["server", "endpoint", "repository"],
    serverurl: ["server", "endpoint"],
    server: ["endpoint"],
    endpoint: ["server"],
    repo: ["repository"],
    extraargs: ["flags"],
    value: ["values"],
  }),
);

/** Keys that differ only in letter case, dashes or underscores are the same key, mistyped. */
const fold = (key: string): string => key.toLowerCase().replace(/[-_\s]/g, "");

/** Edit distance, where swapping two neighbours is one edit. */
export function distance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  const at = (i: number, j: number): number => rows[i]?.[j] ?? Infinity;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const replace = at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swap = swapped ? at(i - 2, j - 2) + 1 : Infinity;
      row.push(Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, replace, swap));
    }
  }
  return at(a.length, b.length);
}

/** The one of `known` that is `key` in another spelling style, or in another tool's words. */
export function synonym(key: string, known: readonly string[]): string | undefined {
  return (
    known.find((candidate) => fold(candidate) === fold(key)) ??
    CONFUSIONS.get(fold(key))?.find((candidate) => known.includes(candidate))
  );
}

/** The one of `known` that `key` is most likely a typo of. */
export function nearest(key: string, known: readonly string[]): string | undefined {
  const typed = fold(key).slice(0, 100);
  return known
    .map((candidate) => ({ candidate, edits: distance(typed, fold(candidate)) }))
    .filter(({ edits }) => edits <= Math.max(1, Math.floor(typed.length / 3)))
    .sort((a, b) => a.edits - b.edits)[0]?.candidate;
}

/** `a, b or c` */
export function alternatives(words: readonly string[]): string {
  return words.length < 2 ? words.join("") : `${words.slice(0, -1).join(", ")} or ${words.at(-1)}`;
}
