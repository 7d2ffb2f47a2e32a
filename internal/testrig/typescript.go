package testrig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// TypeScriptGame returns the command of the test game on the TypeScript SDK, which still needs -port=N.
func TypeScriptGame(t testing.TB) []string {
	t.Helper()
	return []string{"node", filepath.Join(TypeScriptPackage(t), "test", "game.mjs")}
}

// TypeScriptPackage returns a built copy of sdk/js, with its examples and test programs.
func TypeScriptPackage(t testing.TB) string {
	t.Helper()
	NeedProgram(t, "node", "nodejs")
	_, err := os.Stat(filepath.Join(typeScriptSource(), typeScriptCompiler))
	Need(t, `the packages that "npm ci" installs in sdk/js`, err == nil)
	dir, err := buildTypeScript()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

const typeScriptCompiler = "node_modules/typescript/bin/tsc"

func typeScriptSource() string { return filepath.Join(Root, "sdk", "js") }

// buildTypeScript builds beside the binaries, which Main removes. Checking types is left to "npm run check".
var buildTypeScript = sync.OnceValues(func() (string, error) {
	source, dir := typeScriptSource(), filepath.Join(filepath.Dir(PlainBerth), "js")
	compile := exec.Command("node", typeScriptCompiler, "--noCheck", "--declaration", "false", "--outDir", filepath.Join(dir, "dist"))
	compile.Dir = source
	if output, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", compile, err, output)
	}
	return dir, errors.Join(
		os.Symlink(filepath.Join(source, "package.json"), filepath.Join(dir, "package.json")),
		os.Symlink(filepath.Join(source, "node_modules"), filepath.Join(dir, "node_modules")),
		// Node would follow links to these, and look for the built package in the source.
		os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(source, "examples"))),
		os.CopyFS(filepath.Join(dir, "test"), os.DirFS(filepath.Join(source, "test"))),
	)
})
