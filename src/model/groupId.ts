/** A host name has 63 characters, and the autoscaler appends a dash and 16 hex digits. */
const MAX_ID_LENGTH = 46;

function slug(text: string): string {
  return (text.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-");
}

/** `<cluster>-<name>-<suffix>`, fit to begin a host name. Long names share the room evenly. */
export function groupId(clusterName: string, name: string, suffix: string): string {
  const room = MAX_ID_LENGTH - suffix.length - 2;
  const group = slug(name);
  const cluster = slug(clusterName).slice(0, Math.max(Math.floor(room / 2), room - group.length));
  return slug(`${cluster}-${group.slice(0, room - cluster.length)}-${suffix}`);
}

/** `<group id>-<location>`. A long id gives way before its suffix, which is what makes it unique. */
export function idInLocation(id: string, location: string): string {
  const cut = Math.max(0, id.lastIndexOf("-"));
  const tail = `${id.slice(cut)}-${location}`;
  return slug(id.slice(0, Math.min(cut, MAX_ID_LENGTH - tail.length)) + tail);
}
