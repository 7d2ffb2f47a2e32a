package kube

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/secret"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// Access is how to reach a cluster's API.
type Access struct {
	server string
	tls    *tls.Config
	// tokenFile is read for each request, because Kubernetes replaces a pod's token every hour.
	token, tokenFile string
	// Namespace is the one that the credentials name, if any.
	Namespace string
}

// InCluster returns the access that Kubernetes gives the pod which this process runs in.
func InCluster() (Access, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return Access{}, errors.New("this agent does not run in a pod, so it needs --kubeconfig")
	}
	namespace, err := secret.ReadFile(filepath.Join(serviceAccountDir, "namespace"))
	if err != nil {
		return Access{}, fmt.Errorf("the pod's service account: %w", err)
	}
	access, err := newAccess(serviceAccountDir, cluster{Server: "https://" + net.JoinHostPort(host, port), CAFile: "ca.crt"}, user{TokenFile: "token"})
	access.Namespace = namespace
	return access, err
}

type cluster struct {
	Server     string         `yaml:"server"`
	ServerName string         `yaml:"tls-server-name"`
	CAFile     string         `yaml:"certificate-authority"`
	CA         string         `yaml:"certificate-authority-data"`
	Rest       map[string]any `yaml:",inline"`
}

type user struct {
	Token     string         `yaml:"token"`
	TokenFile string         `yaml:"tokenFile"`
	CertFile  string         `yaml:"client-certificate"`
	Cert      string         `yaml:"client-certificate-data"`
	KeyFile   string         `yaml:"client-key"`
	Key       string         `yaml:"client-key-data"`
	Rest      map[string]any `yaml:",inline"`
}

// entry is an item of any of a kubeconfig's three lists.
type entry struct {
	Name    string
	Cluster cluster
	User    user
	Context struct{ Cluster, User, Namespace string }
}

// FromKubeconfig returns the access of a kubeconfig's current context.
func FromKubeconfig(path string) (Access, error) {
	var access Access
	text, err := secret.ReadFile(path)
	if err == nil {
		access, err = parseKubeconfig(filepath.Dir(path), text)
	}
	if err != nil {
		return access, fmt.Errorf("the kubeconfig %s: %w", path, err)
	}
	return access, nil
}

func parseKubeconfig(dir, text string) (Access, error) {
	var file struct {
		Current                   string `yaml:"current-context"`
		Contexts, Clusters, Users []entry
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		return Access{}, err
	}
	var missing error
	find := func(kind string, entries []entry, name string) entry {
		if i := slices.IndexFunc(entries, func(e entry) bool { return e.Name == name }); i >= 0 {
			return entries[i]
		}
		missing = cmp.Or(missing, fmt.Errorf("it has no %s called %s", kind, words.Quote(name)))
		return entry{}
	}
	current := find("current context", file.Contexts, file.Current).Context
	c, u := find("cluster", file.Clusters, current.Cluster).Cluster, find("user", file.Users, current.User).User
	if missing != nil {
		return Access{}, missing
	}
	for _, rest := range []map[string]any{c.Rest, u.Rest} {
		for _, key := range words.Keys(rest) {
			if value := rest[key]; value != nil && value != false && key != "extensions" && key != "disable-compression" {
				return Access{}, fmt.Errorf("%s is not supported; use a certificate authority, with a token or a client certificate", words.Quote(key))
			}
		}
	}
	access, err := newAccess(dir, c, u)
	access.Namespace = current.Namespace
	return access, err
}

// newAccess finds the files that c and u name from dir.
func newAccess(dir string, c cluster, u user) (Access, error) {
	if parsed, err := url.Parse(c.Server); err != nil || parsed.Scheme != "https" || parsed.Host == "" {
		return Access{}, fmt.Errorf("the server %s is not an https URL", words.Quote(c.Server))
	}
	locate := func(file string) string {
		if file == "" || filepath.IsAbs(file) {
			return file
		}
		return filepath.Join(dir, file)
	}
	ca, caErr := readPEM(c.CA, locate(c.CAFile))
	cert, certErr := readPEM(u.Cert, locate(u.CertFile))
	key, keyErr := readPEM(u.Key, locate(u.KeyFile))
	if err := cmp.Or(caErr, certErr, keyErr); err != nil {
		return Access{}, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.ServerName}
	if len(ca) > 0 {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(ca) {
			return Access{}, errors.New("the certificate authority holds no certificate")
		}
	}
	if len(cert)+len(key) > 0 {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return Access{}, fmt.Errorf("the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return Access{server: strings.TrimSuffix(c.Server, "/"), tls: config, token: u.Token, tokenFile: locate(u.TokenFile)}, nil
}

func readPEM(encoded, file string) ([]byte, error) {
	if encoded != "" || file == "" {
		return base64.StdEncoding.DecodeString(encoded)
	}
	text, err := secret.ReadFile(file)
	return []byte(text), err
}

func (a Access) bearer() (string, error) {
	if a.tokenFile == "" {
		return a.token, nil
	}
	token, err := secret.ReadFile(a.tokenFile)
	return strings.TrimSpace(token), err
}
