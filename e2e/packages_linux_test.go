package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/berth/berth/internal/testrig"
)

// shell runs a script that has to succeed in the rig's directory, with the checkout as $ROOT and the binary as $BERTH.
func (r rig) shell(script string) string {
	r.t.Helper()
	command := exec.CommandContext(r.t.Context(), "bash", "-euo", "pipefail", "-c", script)
	command.Dir, command.Env = r.Dir, append(os.Environ(), "ROOT="+testrig.Root, "BERTH="+testrig.PlainBerth)
	output, err := command.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestThePackagesHoldAWorkingBerth(t *testing.T) {
	testrig.NeedProgram(t, "dpkg-deb", "dpkg")
	r := newRig(t)
	r.shell(`"$ROOT/deploy/package.sh" --out dist --binary "$BERTH"; (cd dist; sha256sum --check --strict SHA256SUMS)
		mkdir archive; tar -xf dist/*.tar.gz -C archive --strip-components 1; dpkg-deb --raw-extract dist/*.deb deb
		cmp "$BERTH" archive/berth; cmp "$BERTH" deb/usr/bin/berth; cd deb; md5sum --check --quiet DEBIAN/md5sums`)
	r.equal("checksums", strings.Count(r.shell("cat dist/SHA256SUMS"), "\n"), 2)
	r.equal("the schema", r.shell("cat deb/usr/share/berth/berth.schema.json"), r.shell("archive/berth schema"))
	r.contains(r.shell("cat archive/{LICENSE,THIRD-PARTY-LICENSES}"), "Apache License", "==== Go: LICENSE", "==== modernc.org/sqlite@", "==== github.com/spf13/cobra@")
	r.contains(r.shell("dpkg-deb --field dist/*.deb"), "Package: berth\n", "Architecture: "+runtime.GOARCH+"\n")
	r.contains(r.shell("dpkg-deb --contents dist/*.deb"), "-rwxr-xr-x root/root", "sysusers.d/berth.conf", "bash-completion/completions/berth", "doc/berth/copyright")
	r.equal("units that start the packaged program", r.shell("grep -l '^ExecStart=/usr/bin/berth ' deb/usr/lib/systemd/system/* | wc -l"), "3\n")
}

func TestThePackedTypeScriptSDKImportsInAnotherProject(t *testing.T) {
	testrig.NeedProgram(t, "npm", "npm")
	built := testrig.TypeScriptPackage(t)
	r := newRig(t)
	must(0, os.CopyFS(r.Path("source", "dist"), os.DirFS(filepath.Join(built, "dist"))))
	// The project gets only what the package depends on, and from the checkout instead of a registry.
	r.contains(r.shell(`cp "$ROOT"/sdk/js/{package.json,README.md,LICENSE} source; (cd source; npm pack --offline --ignore-scripts --silent)
		mkdir -p project/node_modules/@berth/sdk; cd project; tar -xvf ../source/*.tgz -C node_modules/@berth/sdk --strip-components 1
		for name in $(node -p 'Object.keys(require("./node_modules/@berth/sdk/package.json").dependencies).join(" ")'); do
			mkdir -p "$(dirname "node_modules/$name")"; ln -s "$ROOT/sdk/js/node_modules/$name" "node_modules/$name"
		done
		node --input-type=module -e 'import { defineServer } from "@berth/sdk/server"; import { createClient } from "@berth/sdk/client";
			console.log(typeof defineServer, typeof createClient)'`), "package/README.md", "package/LICENSE", "function function")
}

func TestTheChartRefusesMistypedValues(t *testing.T) {
	testrig.NeedProgram(t, "helm", "kubernetes-helm of conda-forge")
	c := newRig(t)
	for value, refusal := range map[string]string{
		"agent.maxServers=5,control.args={--verbose}": "",
		"agent.maxservers=5":                          "maxservers",
		"agent.maxServers=many":                       "maxServers",
		"control.enabled=no":                          "enabled",
		"control.storage.size=10GB":                   "size",
	} {
		output, err := c.helm("template", "--set", value, "berth")
		c.equal("acceptance of "+value+", with "+output, err == nil, refusal == "")
		c.contains(output, refusal)
	}
}
