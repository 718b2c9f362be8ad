// Uses each kind of arg of the Go SDK under mocks, and prints what the engine would get.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	hng "example.com/pulumi-hcloud-nodegroup/sdk/go/hcloudnodegroup"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

type engine struct{}

func (engine) NewResource(args pulumi.MockResourceArgs) (string, resource.PropertyMap, error) {
	server := map[string]any{"id": 5_000_000_000, "privateIp": "10.0.0.3"}
	outputs := resource.NewPropertyMapFromMap(map[string]any{"servers": []any{server}})
	return "", outputs, report(args.Name, args.Inputs.MapRepl(nil, unwrap))
}

func (engine) Call(args pulumi.MockCallArgs) (resource.PropertyMap, error) {
	return nil, fmt.Errorf("unexpected call of %s", args.Token)
}

func unwrap(value resource.PropertyValue) (any, bool) {
	switch {
	case value.IsOutput():
		return value.OutputValue().Element.MapRepl(nil, unwrap), true
	case value.IsResourceReference():
		return value.ResourceReferenceValue().URN.Type().Name(), true
	case value.IsArray() && len(value.ArrayValue()) == 0:
		return []any{}, true
	}
	return nil, false
}

func report(key string, value any) error {
	return json.NewEncoder(os.Stdout).Encode(map[string]any{key: value})
}

func program(ctx *pulumi.Context) error {
	cluster := hng.ClusterArgs{
		Name:              pulumi.String("prod"),
		Kubeconfig:        pulumi.String("the kubeconfig"),
		KubernetesVersion: pulumi.String("1.34.3"),
		Bootstrap: hng.BootstrapArgs{
			K3s: hng.AgentArgs{
				Server: pulumi.String("https://10.0.0.2:6443"),
				Token:  pulumi.String("the-join-token"),
			},
		},
		Network:    pulumi.ID("4711").ToIDOutput(),
		IpFamilies: pulumi.StringArray{hng.ClusterIpFamilyIpv4},
		NodeLabels: map[string]pulumi.StringInput{"cost_center": pulumi.Sprintf("web")},
	}
	workers, err := hng.NewNodeGroup(ctx, "workers", &hng.NodeGroupArgs{
		Cluster: cluster,
		Requirements: hng.RequirementArray{hng.RequirementArgs{
			Key:      pulumi.String("cpu"),
			Operator: hng.RequirementOperatorGt,
			Values:   pulumi.ToStringArray([]string{"4"}),
		}},
		Locations: pulumi.ToStringArray([]string{"nbg1", "fsn1"}),
		MinSize:   pulumi.IntRef(0),
		MaxSize:   pulumi.IntRef(6),
		Taints: pulumi.Array{
			pulumi.String("a=b:NoSchedule"),
			hng.TaintArgs{Key: pulumi.String("c"), Effect: hng.TaintEffectNoExecute},
		},
		KubeletArgs: pulumi.Map{"max-pods": pulumi.Int(200)},
		CloudInit:   pulumi.Map{"package_update": pulumi.Bool(true)},
		RollingUpdate: hng.RollingUpdateArgs{
			Strategy:       hng.RollingUpdateStrategyRebuild,
			MaxSurge:       pulumi.String("25%"),
			MaxUnavailable: pulumi.Int(1),
		},
		PlacementGroup: pulumi.StringRef("spread"),
		FirewallRules:  hng.FirewallRuleArray{},
		Controller:     &hng.ControllerArgs{},
	})
	if err != nil {
		return err
	}
	_, err = hng.NewNodeGroup(ctx, "batch", &hng.NodeGroupArgs{
		Cluster:    cluster,
		ServerType: pulumi.String("cpx32"),
		Location:   pulumi.String("nbg1"),
		MaxSize:    pulumi.IntRef(2),
		RollingUpdate: hng.RollingUpdateArgs{
			HealthChecks: hng.HealthCheckArray{hng.HealthCheckArgs{
				ApiVersion: pulumi.String("v1"),
				Kind:       pulumi.String("Node"),
				Condition:  pulumi.String("Ready"),
			}},
		},
		Controller: &hng.ControllerArgs{
			Install:   pulumi.BoolRef(true),
			PodLabels: pulumi.StringMap{"cost_center": pulumi.String("web")},
		},
		Autoscaler: &hng.ClusterAutoscalerOptionsArgs{
			LabelerImage: pulumi.String("node:24"),
			Chart:        hng.RemoteChartArgs{Version: pulumi.String("9.50.0")},
		},
	})
	if err != nil {
		return err
	}
	_, err = hng.NewClusterAutoscaler(ctx, "autoscaler", &hng.ClusterAutoscalerArgs{
		Cluster:    cluster,
		NodeGroups: []*hng.NodeGroup{workers},
		Flags:      pulumi.Map{"v": pulumi.Int(4)},
	})
	ctx.Export("reported", workers.Servers.ApplyT(func(servers []hng.ServerInfo) (bool, error) {
		return true, report("server", fmt.Sprintf("%d %s", servers[0].Id, *servers[0].PrivateIp))
	}))
	return err
}

func main() {
	if err := pulumi.RunErr(program, pulumi.WithMocks("project", "stack", engine{})); err != nil {
		log.Fatal(err)
	}
}
