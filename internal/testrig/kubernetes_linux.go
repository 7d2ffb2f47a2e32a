package testrig

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/pki"
)

// KubeAdmin is the token of a Kubernetes's administrator.
const KubeAdmin = "admin-token"

// Kubernetes is a real API server with its etcd, and no other part of a cluster. Its certificate is cluster.pem in the rig's directory.
type Kubernetes struct {
	APIAddress string
	// PIDs are those of etcd and the API server.
	PIDs   []int
	rig    *Rig
	client *http.Client
}

// NeedKubernetes is Need for the programs of StartKubernetes.
func NeedKubernetes(t testing.TB) {
	t.Helper()
	NeedProgram(t, "etcd", "etcd of conda-forge")
	NeedProgram(t, "kube-apiserver", "kubernetes-server of conda-forge")
}

// StartKubernetes returns when the API server is ready.
func (r *Rig) StartKubernetes() *Kubernetes {
	r.T.Helper()
	key, roots := r.Path("cluster.pem"), x509.NewCertPool()
	certificate, err := pki.SelfSigned(key, "127.0.0.1")
	if err != nil {
		r.T.Fatal(err)
	}
	roots.AddCert(certificate.Leaf)
	port, etcd, etcdPeers := FreePort(r.T), "http://"+FreeAddress(r.T), "http://"+FreeAddress(r.T)
	k := &Kubernetes{APIAddress: fmt.Sprint("127.0.0.1:", port), rig: r, client: &http.Client{
		Timeout: Patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, MaxIdleConnsPerHost: 256},
	}}
	k.daemon("etcd", "--data-dir", r.Path("etcd"), "--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", etcdPeers)
	k.daemon("kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port), "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--tls-cert-file="+key, "--tls-private-key-file="+key, "--service-account-key-file="+key, "--service-account-signing-key-file="+key,
		"--service-account-issuer=test", "--token-auth-file="+r.Write("tokens.csv", KubeAdmin+",admin,admin,system:masters"), "--authorization-mode=RBAC",
		"--service-cluster-ip-range=10.96.0.0/24", "--kubelet-preferred-address-types=InternalIP", "--enable-admission-plugins=OwnerReferencesPermissionEnforcement")
	Await(r.T, "the API server is ready", func() bool { status, _ := k.Try(KubeAdmin, "GET", "/readyz", nil); return status == http.StatusOK })
	return k
}

func (k *Kubernetes) daemon(name string, args ...string) {
	t := k.rig.T
	log, err := os.Create(k.rig.Path(name + ".log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	command := exec.Command(name, args...)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	k.PIDs = append(k.PIDs, command.Process.Pid)
	t.Cleanup(func() {
		_, _ = command.Process.Kill(), command.Wait()
		if output, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the end of the log of %s:\n%s", name, output[max(0, len(output)-1000):])
		}
	})
}

// Try sends body as JSON. It returns status 0 if the server does not answer.
func (k *Kubernetes) Try(token, method, path string, body any) (status int, reply []byte) {
	content, err := json.Marshal(body)
	if err != nil {
		return 0, []byte(err.Error())
	}
	request, err := http.NewRequestWithContext(context.Background(), method, "https://"+k.APIAddress+path, bytes.NewReader(content))
	if err != nil {
		return 0, []byte(err.Error())
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	if method == "PATCH" {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := k.client.Do(request)
	if err != nil {
		return 0, []byte(err.Error())
	}
	defer response.Body.Close()
	reply, _ = io.ReadAll(response.Body)
	return response.StatusCode, reply
}

// Do is a call of the administrator that has to succeed.
func (k *Kubernetes) Do(method, path string, body any, into ...any) []byte {
	k.rig.T.Helper()
	status, reply := k.Try(KubeAdmin, method, path, body)
	if status/100 != 2 {
		k.rig.T.Fatalf("%s %s: %d %s", method, path, status, reply)
	}
	for _, target := range into {
		if err := json.Unmarshal(reply, target); err != nil {
			k.rig.T.Fatal(err)
		}
	}
	return reply
}
