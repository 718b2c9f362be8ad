// The Secret from which a controller takes a group's user data. Its keys are stored: never change one.

import { Label } from "../../model/keys";
import { userDataName } from "../../model/objectNames";
import type { KubernetesClient } from "./client";

const SECRETS = "/api/v1/namespaces/kube-system/secrets";

export interface StoredUserData {
  readonly userData: string;
  /** The `userDataHash` of the template that it belongs to. */
  readonly hash: string;
}

const pathOf = (groupId: string): string => `${SECRETS}/${userDataName(groupId)}`;
const encode = (text: string): string => Buffer.from(text).toString("base64");
const decode = (data: string): string => Buffer.from(data, "base64").toString();

/** One that lacks a key reads as none. */
export async function getUserData(
  client: KubernetesClient,
  groupId: string,
): Promise<StoredUserData | undefined> {
  const secret = await client.get<{ data?: Record<string, string> }>(pathOf(groupId));
  const { "user-data": userData, "user-data-hash": hash } = secret?.data ?? {};
  if (userData === undefined || hash === undefined) return undefined;
  return { userData: decode(userData), hash: decode(hash) };
}

/** It overwrites, since only the holder of the group's lease writes. */
export async function putUserData(
  client: KubernetesClient,
  groupId: string,
  { userData, hash }: StoredUserData,
): Promise<void> {
  const body = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: userDataName(groupId), labels: { [Label.group]: groupId } },
    data: { "user-data": encode(userData), "user-data-hash": encode(hash) },
  };
  const path = pathOf(groupId);
  const { status } = await client.call({ method: "PUT", path, body, expect: [404] });
  if (status === 404) await client.call({ method: "POST", path: SECRETS, body, expect: [409] });
}

export async function deleteUserData(client: KubernetesClient, groupId: string): Promise<void> {
  await client.call({ method: "DELETE", path: pathOf(groupId), expect: [404] });
}
