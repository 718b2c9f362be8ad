// pulumi-codegen <schema.json> <folder> writes the Python, Go and Node.js SDKs of a schema.
//
// It makes the calls that `pulumi package add` has each language's host make, so it needs no host.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	golang "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

type files = map[string][]byte

var generators = map[string]func(*schema.Package) (files, error){
	"go": func(pkg *schema.Package) (files, error) {
		return golang.GeneratePackage("pulumi-language-go", pkg, nil)
	},
	"nodejs": func(pkg *schema.Package) (files, error) {
		return nodejs.GeneratePackage("pulumi-language-nodejs", pkg, nil, nil, true, nil)
	},
	"python": func(pkg *schema.Package) (files, error) {
		return python.GeneratePackage("pulumi-language-python", pkg, nil, nil)
	},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: pulumi-codegen <schema.json> <folder>")
	}
	for language, generate := range generators {
		sdk, err := generate(bind(os.Args[1]))
		check(err)
		for name, contents := range sdk {
			file := filepath.Join(os.Args[2], language, name)
			check(os.MkdirAll(filepath.Dir(file), 0o755))
			check(os.WriteFile(file, contents, 0o644))
		}
	}
}

// bind reads and validates a schema. A warning fails it too.
func bind(file string) *schema.Package {
	text, err := os.ReadFile(file)
	check(err)
	var spec schema.PackageSpec
	check(json.Unmarshal(text, &spec))
	pkg, diagnostics, err := schema.BindSpec(spec, schema.NewNullLoader(), schema.ValidationOptions{})
	check(err)
	for _, diagnostic := range diagnostics {
		log.Print(diagnostic)
	}
	if len(diagnostics) > 0 {
		os.Exit(1)
	}
	pkg.SupportPack = true
	return pkg
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
