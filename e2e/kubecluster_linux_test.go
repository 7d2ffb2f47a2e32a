package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/testrig"
)

// The test has a network of its own, so its addresses are fixed.
const (
	kubeAPI      = "127.0.0.1:6443"
	kubeAgentAPI = "127.0.0.1:6444"
	kubeAdmin    = "admin-token"
	gamesPath    = "/api/v1/namespaces/berth-games"
)

type kubeObject = map[string]any

// kubeCluster is a real API server with its etcd, and no other part of Kubernetes.
type kubeCluster struct {
	rig
	client *http.Client
}

func startKubeCluster(r rig) kubeCluster {
	key := r.Path("cluster.pem")
	roots := x509.NewCertPool()
	roots.AddCert(must(pki.SelfSigned(key, "127.0.0.1")).Leaf)
	c := kubeCluster{r, &http.Client{Timeout: testrig.Patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}
	c.daemon("etcd", "--data-dir", r.Path("etcd"))
	c.daemon("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--tls-cert-file="+key, "--tls-private-key-file="+key, "--service-account-key-file="+key, "--service-account-signing-key-file="+key,
		"--service-account-issuer=test", "--token-auth-file="+r.Write("tokens.csv", kubeAdmin+",admin,admin,system:masters"), "--authorization-mode=RBAC",
		"--service-cluster-ip-range=10.96.0.0/24", "--kubelet-preferred-address-types=InternalIP", "--enable-admission-plugins=OwnerReferencesPermissionEnforcement")
	await(r.t, "the API server is ready", func() bool { status, _ := c.try(kubeAdmin, "GET", "/readyz", nil); return status == http.StatusOK })
	return c
}

func (c kubeCluster) daemon(name string, args ...string) {
	log := must(os.Create(c.Path(name + ".log")))
	defer log.Close()
	command := exec.Command(name, args...)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(0, command.Start())
	c.t.Cleanup(func() {
		_, _ = command.Process.Kill(), command.Wait()
		if output, _ := os.ReadFile(log.Name()); c.t.Failed() {
			c.t.Logf("the end of the log of %s:\n%s", name, output[max(0, len(output)-1000):])
		}
	})
}

func (c kubeCluster) kubeconfig(name, server, token string) string {
	return c.Write(name, fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: c, user: c}}],
clusters: [{name: c, cluster: {server: "https://%s", certificate-authority: cluster.pem}}], users: [{name: c, user: {token: %q}}]}`, server, token))
}

func (c kubeCluster) helm(args ...string) (string, error) {
	command := exec.Command("helm", append(args, filepath.Join(testrig.Root, "deploy", "helm", "berth"), "--set", "image=berth:test")...)
	command.Env = []string{"HOME=" + c.Dir, "KUBECONFIG=" + c.kubeconfig("admin.kubeconfig", kubeAPI, kubeAdmin)}
	output, err := command.CombinedOutput()
	return string(output), err
}

func (c kubeCluster) install(release string, values ...string) {
	c.t.Helper()
	if output, err := c.helm("install", "--namespace", release, "--create-namespace", "--set", strings.Join(values, ","), release); err != nil || strings.Contains(output, "Warning") {
		c.t.Fatalf("helm install %s: %v\n%s", release, err, output)
	}
}

// try returns status 0 if the server does not answer.
func (c kubeCluster) try(token, method, path string, body any) (status int, reply []byte) {
	request := must(http.NewRequest(method, "https://"+kubeAPI+path, bytes.NewReader(must(json.Marshal(body)))))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	if method == "PATCH" {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return 0, []byte(err.Error())
	}
	defer response.Body.Close()
	reply, _ = io.ReadAll(response.Body)
	return response.StatusCode, reply
}

// do is a call of the administrator that has to succeed.
func (c kubeCluster) do(method, path string, body any, into ...any) []byte {
	c.t.Helper()
	status, reply := c.try(kubeAdmin, method, path, body)
	if status/100 != 2 {
		c.t.Fatalf("%s %s: %d %s", method, path, status, reply)
	}
	for _, target := range into {
		must(0, json.Unmarshal(reply, target))
	}
	return reply
}

func (c kubeCluster) evict(pod string) (status int, reply []byte) {
	return c.try(kubeAdmin, "POST", gamesPath+"/pods/"+pod+"/eviction", kubeObject{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": kubeObject{"name": pod}})
}

// relayAPI lets the agent reach the API server until cut is called.
func (c kubeCluster) relayAPI() (cut func()) {
	listener := must(net.Listen("tcp", kubeAgentAPI))
	var relays sync.WaitGroup
	relays.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			defer near.Close()
			if far, err := net.Dial("tcp", kubeAPI); err == nil {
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
