// The names of what a group keeps in `kube-system`. No group's id has a dot. Later releases look
// for these names, and users' Roles list them: never change one.

export const HOME_NAMESPACE = "kube-system";

export const CLUSTER_LEASE = "hcloud-nodegroup";
/** Held while a group joins or leaves an installed controller. */
export const INSTALLATION_LEASE = `${CLUSTER_LEASE}.installation`;

export const groupLease = (groupId: string): string => `${CLUSTER_LEASE}-${groupId}`;
export const rolloutStatusName = (groupId: string): string => `${groupId}.rollout`;
export const userDataName = (groupId: string): string => `${groupId}.user-data`;
export const enrollmentName = (groupId: string): string => `${groupId}.controller`;
