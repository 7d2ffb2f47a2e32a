package main

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

type listedPackage struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	DepOnly         bool
}

type importer func(path string) *types.Package

func (i importer) Import(path string) (*types.Package, error) { return i(path), nil }

// listPackages returns the module's packages and all that they import, each after its imports.
func listPackages(t *testing.T, system, architecture string) []listedPackage {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,DepOnly", "../../...")
	list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+architecture, "CGO_ENABLED=0"), t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	var packages []listedPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

// A cross-build would show the same, but takes minutes for each platform, most of them in SQLite.
func TestTheSourceTypeChecksOnEveryPlatform(t *testing.T) {
	for _, platform := range []string{"linux/arm64", "darwin/arm64", "windows/amd64"} {
		t.Run(platform, func(t *testing.T) {
			system, architecture, _ := strings.Cut(platform, "/")
			positions := token.NewFileSet()
			checked := map[string]*types.Package{"unsafe": types.Unsafe}
			for _, p := range listPackages(t, system, architecture) {
				if p.ImportPath == "unsafe" {
					continue
				}
				// With this, "go test" does not reuse its result after a file is added.
				_, _ = os.ReadDir(p.Dir)
				var files []*ast.File
				for _, name := range p.GoFiles {
					file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
					if err != nil {
						t.Fatal(err)
					}
					files = append(files, file)
				}
				config := types.Config{
					IgnoreFuncBodies: p.DepOnly,
					Sizes:            types.SizesFor("gc", architecture),
					Error:            func(err error) { t.Error(err) },
					Importer: importer(func(path string) *types.Package {
						if vendored, ok := p.ImportMap[path]; ok {
							path = vendored
						}
						return checked[path]
					}),
				}
				checked[p.ImportPath], _ = config.Check(p.ImportPath, positions, files, nil)
			}
			if checked["github.com/berth/berth/cmd/berth"] == nil {
				t.Error("the binary was not among the packages")
			}
		})
	}
}
