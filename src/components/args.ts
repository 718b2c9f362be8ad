// The public args. The reference page is generated from their doc comments.

export type * from "./args/autoscaler";
export type * from "./args/cluster";
export type * from "./args/controller";
export type * from "./args/firewall";
export type * from "./args/group";
export type * from "./args/healthCheck";
export type * from "./args/rollingUpdate";
export type * from "./args/taint";
export type * from "./args/values";
