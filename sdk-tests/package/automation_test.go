// Runs `pulumi up` on examples/go through the Automation API, which needs no language host.
// languages.test.ts compiles it beside the example, as a test, so that the example keeps its main.
package main

import (
	"os"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
)

func TestUp(t *testing.T) {
	stack, err := auto.SelectStackInlineSource(t.Context(), "dev", "workers-go", program, auto.WorkDir("."))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := stack.Up(t.Context(), optup.ProgressStreams(os.Stdout)); err != nil {
		t.Fatal(err)
	}
}
