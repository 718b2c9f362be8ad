"""Uses each kind of arg of the Python SDK under mocks, and prints what the engine would get."""

import asyncio
import json
import sys
from typing import Any

import pulumi
import pulumi_hcloud_nodegroup as hng


def report(key: str, value: object) -> None:
    """In one write, since the mocks run on several threads."""
    sys.stdout.write(json.dumps({key: value}, default=lambda group: type(group).__name__) + "\n")


class Engine(pulumi.runtime.Mocks):
    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> tuple[str, dict[str, Any]]:
        report(args.name, args.inputs)
        return "", {"servers": [{"id": 5_000_000_000, "privateIp": "10.0.0.3"}]}

    def call(self, args: pulumi.runtime.MockCallArgs) -> tuple[dict[str, Any], None]:
        raise NotImplementedError(args.token)


async def program() -> None:
    pulumi.runtime.set_mocks(Engine())
    cluster = hng.ClusterArgs(
        name="prod",
        kubeconfig="the kubeconfig",
        kubernetes_version="1.34.3",
        bootstrap=hng.BootstrapArgs(
            k3s=hng.AgentArgs(server="https://10.0.0.2:6443", token="the-join-token")
        ),
        network=pulumi.Output.from_input("4711"),
        ip_families=[hng.ClusterIpFamily.IPV4],
        node_labels={"cost_center": pulumi.Output.from_input("web")},
    )
    workers = hng.NodeGroup(
        "workers",
        cluster=cluster,
        requirements=[
            hng.RequirementArgs(key="cpu", operator=hng.RequirementOperator.GT, values=["4"])
        ],
        locations=["nbg1", "fsn1"],
        min_size=0,
        max_size=6,
        taints=["a=b:NoSchedule", hng.TaintArgs(key="c", effect=hng.TaintEffect.NO_EXECUTE)],
        kubelet_args={"max-pods": 200},
        cloud_init={"package_update": True},
        rolling_update=hng.RollingUpdateArgs(
            strategy=hng.RollingUpdateStrategy.REBUILD, max_surge="25%", max_unavailable=1
        ),
        placement_group="spread",
        firewall_rules=[],
        controller=hng.ControllerArgs(),
    )
    # The same classes, as typed dictionaries.
    batch = hng.NodeGroup(
        "batch",
        cluster=cluster,
        server_type="cpx32",
        location="nbg1",
        max_size=2,
        rolling_update={
            "health_checks": [{"api_version": "v1", "kind": "Node", "condition": "Ready"}]
        },
        controller={"install": True, "pod_labels": {"cost_center": "web"}},
        autoscaler={"labeler_image": "node:24", "chart": {"version": "9.50.0"}},
    )
    autoscaler = hng.ClusterAutoscaler(
        "autoscaler", cluster=cluster, node_groups=[workers], flags={"v": 4}
    )

    await pulumi.Output.all(batch.urn, autoscaler.urn).future()
    servers = await workers.servers.future()
    assert servers
    report("server", f"{servers[0].id} {servers[0].private_ip}")


def mistakes(cluster: hng.ClusterArgs, count: pulumi.Output[int]) -> None:
    """Never called. With --strict, mypy fails on a line that has not the error that it ignores."""
    hng.NodeGroup("a", cluster="prod")  # type: ignore[call-overload]
    hng.NodeGroupArgs(cluster=cluster, max_size=count)  # type: ignore[arg-type]
    hng.NodeGroupArgs(cluster=cluster, rolling_update=cluster)  # type: ignore[arg-type]
    hng.BootstrapArgs(k3s=hng.TalosArgs(machine_config=""))  # type: ignore[arg-type]
    hng.AgentArgs(server="https://10.0.0.2")  # type: ignore[call-arg]
    hng.RollingUpdateArgs(maxSurge=1)  # type: ignore[call-arg]


# Not pulumi.runtime.test, which waits for every Output. The mocks rebuild a referenced group on
# another thread, where its Outputs never resolve.
asyncio.run(program())
