/** The flags of `k3s agent` from 1.24 to 1.36, with their short forms. */
export const AGENT_KEYS: ReadonlySet<string> = new Set(
  `airgap-extra-registry alsologtostderr bind-address c cluster-secret config
  container-runtime-endpoint d data-dir debug default-runtime disable-apiserver-lb
  disable-default-registry-endpoint disable-selinux docker enable-pprof flannel-cni-conf
  flannel-conf flannel-iface i image-credential-provider-bin-dir image-credential-provider-config
  image-service-endpoint kube-proxy-arg kubelet-arg l lb-server-port log no-flannel
  node-external-dns node-external-ip node-internal-dns node-ip node-label node-name node-taint
  nonroot-devices pause-image prefer-bundled-bin private-registry protect-kernel-defaults
  resolv-conf rootless s selinux server snapshotter t token token-file v vmodule vpn-auth
  vpn-auth-file with-node-id`.split(/\s+/),
);
