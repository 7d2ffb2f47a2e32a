package e2e

import (
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/berth/berth/internal/testrig"
)

const (
	// The test has a network of its own, so this address is free.
	kubeAgentAPI = "127.0.0.1:6444"
	gamesPath    = "/api/v1/namespaces/berth-games"
)

type kubeObject = map[string]any

type kubeCluster struct {
	rig
	*testrig.Kubernetes
}

func (c kubeCluster) kubeconfig(name, server, token string) string {
	return c.Write(name, fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: c, user: c}}],
clusters: [{name: c, cluster: {server: "https://%s", certificate-authority: cluster.pem}}], users: [{name: c, user: {token: %q}}]}`, server, token))
}

// helm runs a command on the chart. Only "template" works without a cluster.
func (r rig) helm(args ...string) (string, error) {
	command := exec.Command("helm", append(args, filepath.Join(testrig.Root, "deploy", "helm", "berth"), "--set", "image=berth:test")...)
	command.Env = []string{"HOME=" + r.Dir}
	output, err := command.CombinedOutput()
	return string(output), err
}

func (c kubeCluster) install(release string, values ...string) {
	c.t.Helper()
	admin := c.kubeconfig("admin.kubeconfig", c.APIAddress, testrig.KubeAdmin)
	if output, err := c.helm("install", "--kubeconfig", admin, "--namespace", release, "--create-namespace", "--set", strings.Join(values, ","), release); err != nil || strings.Contains(output, "Warning") {
		c.t.Fatalf("helm install %s: %v\n%s", release, err, output)
	}
}

func (c kubeCluster) evict(pod string) (status int, reply []byte) {
	return c.Try(testrig.KubeAdmin, "POST", gamesPath+"/pods/"+pod+"/eviction", kubeObject{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": kubeObject{"name": pod}})
}

// relayAPI lets the agent reach the API server until cut is called.
func (c kubeCluster) relayAPI() (cut func()) {
	listener := must(net.Listen("tcp", kubeAgentAPI))
	var relays sync.WaitGroup
	relays.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			defer near.Close()
			if far, err := net.Dial("tcp", c.APIAddress); err == nil {
				defer far.Close()
				relays.Go(func() { _, _ = io.Copy(near, far) })
				relays.Go(func() { _, _ = io.Copy(far, near) })
			}
		}
	})
	cut = func() { _ = listener.Close(); relays.Wait() }
	c.t.Cleanup(cut)
	return cut
}
