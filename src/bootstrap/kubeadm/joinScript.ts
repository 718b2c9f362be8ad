import { userFiles } from "../shared/cloudInit";
import { findAddresses, nodeIpOf } from "../shared/nodeIp";
import { type NodeSpec, releaseOf } from "../shared/nodeSpec";
import { script } from "../shared/shell";

export const JOIN_CONFIG = "/etc/hcloud-nodegroup/kubeadm.yaml";
export const KUBELET_DEFAULTS = "/etc/default/kubelet";
const CONTAINERD_CONFIG = "/etc/containerd/config.toml";

/**
 * Early releases of containerd 2 leave `SystemdCgroup` out. Debian 13's looks for CNI plugins only
 * in /usr/lib/cni, so its node would be Ready and start no pod. A link, unlike another `bin_dir`,
 * also serves those who have pointed their CNI there.
 */
const CONFIGURE_CONTAINERD = `config=${CONTAINERD_CONFIG}
mkdir -p /etc/containerd
containerd config default >$config
sed -i 's/SystemdCgroup = false/SystemdCgroup = true/' $config
grep -q SystemdCgroup $config || sed -i '/runtimes.runc.options]/a SystemdCgroup = true' $config
! grep -q /usr/lib/cni $config || [ -e /usr/lib/cni ] || ln -sfn /opt/cni/bin /usr/lib/cni`;

export function joinScript(spec: NodeSpec, addRepository: (minor: string) => string): string {
  const release = releaseOf(spec);
  const minor = release.slice(0, release.lastIndexOf("."));
  const addresses = nodeIpOf(spec);
  const nodeIp = addresses ? ` --node-ip=${addresses}` : "";
  // Up to 1.31 kubeadm insists on conntrack, which the packages of 1.31.14 do not bring.
  const conntrack = spec.kubernetesVersion && spec.kubernetesVersion.minor < 32 ? " conntrack" : "";
  return script(
    "id=$(retry metadata instance-id)",
    ...findAddresses(spec),
    `swapoff -a
sed -i '/^[^#].*[[:space:]]swap[[:space:]]/s/^/#/' /etc/fstab
printf '%s\\n' overlay br_netfilter >/etc/modules-load.d/kubernetes.conf
modprobe -a overlay br_netfilter
printf '%s = 1\\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables \\
  net.bridge.bridge-nf-call-ip6tables >/etc/sysctl.d/90-kubernetes.conf
sysctl -p /etc/sysctl.d/90-kubernetes.conf`,
    addRepository(minor),
    `command -v containerd || retry install_packages containerd
retry install_packages 'kubelet=${release}-*' 'kubeadm=${release}-*'${conntrack}
retry apt-mark hold kubelet kubeadm`,
    !userFiles(spec).includes(CONTAINERD_CONFIG) && CONFIGURE_CONTAINERD,
    `echo "KUBELET_EXTRA_ARGS=--provider-id=hcloud://$id${nodeIp}" >${KUBELET_DEFAULTS}
systemctl restart containerd
systemctl enable containerd kubelet
join_cluster() {
  kubeadm join --config ${JOIN_CONFIG} || { kubeadm reset --force; return 1; }
}
retry join_cluster`,
  );
}
