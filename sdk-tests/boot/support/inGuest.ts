// What tests ask a guest, and do to it.

import type { Guest } from "./guests";
import { patiently } from "./scene";

/** Once cloud-init has ended. */
export async function errorsOfCloudInit(guest: Guest): Promise<string[]> {
  const result = await patiently(() => guest.output("cat /run/cloud-init/result.json"));
  return JSON.parse(result).v1.errors;
}

/** The statuses with which the stand-ins have answered requests for `<host><path>`, in all boots. */
export async function answersTo(guest: Guest, url: string): Promise<number[]> {
  const log = await guest.output("cat /opt/stand-ins/requests.log");
  const entries = log.split("\n").map((line) => line.split(" "));
  return entries.filter(([, asked]) => asked === url).map(([status]) => Number(status));
}

export async function bootId(guest: Guest): Promise<string> {
  return (await guest.output("cat /proc/sys/kernel/random/boot_id")).trim();
}

/** Resolves early in the next boot. */
export async function reboot(guest: Guest): Promise<void> {
  const id = await bootId(guest);
  // The shell runs a script again that a reboot has cut short.
  await guest.run(`! grep -q ${id} /proc/sys/kernel/random/boot_id || { reboot; sleep infinity; }`);
}
