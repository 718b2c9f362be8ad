import pulumi
import pulumi_hcloud_nodegroup as nodegroup

config = pulumi.Config()  # The group reads hcloud:token, or HCLOUD_TOKEN, itself.

cluster = nodegroup.ClusterArgs(
    name="example",
    kubeconfig=config.require_secret("kubeconfig"),
    kubernetes_version="1.34.3",  # No newer than your control plane.
    bootstrap=nodegroup.BootstrapArgs(
        k3s=nodegroup.AgentArgs(
            server=config.require("server"),
            token=config.require_secret("token"),
        ),
    ),
)

workers = nodegroup.NodeGroup(
    "workers",
    cluster=cluster,
    server_type="cpx32",  # Change it, and `pulumi up` replaces the servers.
    location="nbg1",
    min_size=2,
    node_labels={"node-role.kubernetes.io/worker": "true"},
    rolling_update=nodegroup.RollingUpdateArgs(max_surge="50%"),
)

pulumi.export("groupId", workers.group_id)
pulumi.export("servers", workers.servers)
