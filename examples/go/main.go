package main

import (
	"example.com/pulumi-hcloud-nodegroup/sdk/go/hcloudnodegroup"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(program)
}

func program(ctx *pulumi.Context) error {
	cfg := config.New(ctx, "") // The group reads hcloud:token, or HCLOUD_TOKEN, itself.

	workers, err := hcloudnodegroup.NewNodeGroup(ctx, "workers", &hcloudnodegroup.NodeGroupArgs{
		Cluster: hcloudnodegroup.ClusterArgs{
			Name:              pulumi.String("example"),
			Kubeconfig:        cfg.RequireSecret("kubeconfig"),
			KubernetesVersion: pulumi.String("1.34.3"), // No newer than your control plane.
			Bootstrap: hcloudnodegroup.BootstrapArgs{
				K3s: hcloudnodegroup.AgentArgs{
					Server: pulumi.String(cfg.Require("server")),
					Token:  cfg.RequireSecret("token"),
				},
			},
		},
		ServerType: pulumi.String("cpx32"), // Change it, and `pulumi up` replaces the servers.
		Location:   pulumi.String("nbg1"),
		MinSize:    pulumi.IntRef(2),
		NodeLabels: pulumi.StringMap{
			"node-role.kubernetes.io/worker": pulumi.String("true"),
		},
		RollingUpdate: hcloudnodegroup.RollingUpdateArgs{
			MaxSurge: pulumi.String("50%"),
		},
	})
	if err != nil {
		return err
	}

	ctx.Export("groupId", workers.GroupId)
	ctx.Export("servers", workers.Servers)
	return nil
}
