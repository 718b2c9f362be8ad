// The upstream main embeds generated schemas that the Go module leaves out. Only `pulumi package`
// and `pulumi convert` read them, so empty ones will do.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

var version string

func main() {
	provider.Serve("kubernetes", version, []byte("{}"), []byte("{}"))
}
