package demo

import (
	"embed"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net"
	"path"
	"runtime"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/manifest"
)

// The names in the manifests.
const (
	matchmaker = "coin-rush"
	world      = "campfire"
)

// Host is the address of both nodes.
const Host = "127.0.0.1"

// Regions each need a node.
var Regions = []string{"eu", "us"}

// hasWorld is false where there is no gateway.
const hasWorld = runtime.GOOS == "linux"

//go:embed berth.yaml world.yaml rules.json
var manifests embed.FS

// Manifest returns the demo's games, fleet, matchmaker and world. executable is the berth binary, which is also both games.
func Manifest(executable string) (manifest.Set, error) {
	port, err := freePort()
	if err != nil {
		return manifest.Set{}, err
	}
	// JSON is YAML, and a path may have braces that are no placeholder.
	program, _ := json.Marshal(strings.ReplaceAll(executable, "{{", `{{"{{"}}`))
	fill := strings.NewReplacer("$BERTH", string(program), "$PORT", port)
	names := []string{"berth.yaml"}
	if hasWorld {
		names = append(names, "world.yaml")
	}
	var files []manifest.File
	for _, name := range names {
		text, _ := manifests.ReadFile(name) // it is embedded
		files = append(files, manifest.File{
			Name: name, Dir: "/", Content: []byte(fill.Replace(string(text))),
			Include: func(name string) ([]byte, error) { return manifests.ReadFile(path.Clean(name)) },
		})
	}
	return manifest.Parse(files...)
}

// freePort looks below the ports of games and the ephemeral ones, where a port is likely to stay free until the gateway takes it.
func freePort() (string, error) {
	const first, count = 17000, 3000
	for range 100 {
		port := strconv.Itoa(first + rand.IntN(count))
		if listener, err := net.Listen("tcp", net.JoinHostPort(Host, port)); err == nil {
			return port, listener.Close()
		}
	}
	return "", errors.New("found no free port from 17000 to 19999 for the demo's world")
}

func gameAddress(host string, ports map[string]int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(ports["game"])))
}
