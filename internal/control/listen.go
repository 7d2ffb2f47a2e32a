package control

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/internal/control/snapshot"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/pki"
)

// TLS says how the listeners are protected. At most one of Own, CertFile and Insecure is set.
type TLS struct {
	// Own issues a certificate from Berth's own authority, for this machine's addresses and for Names.
	Own   bool
	Names []string
	// CertFile and KeyFile are the operator's. They are read again each minute, so a renewal needs no restart.
	CertFile, KeyFile string
	// Insecure allows plain HTTP beyond loopback.
	Insecure bool
}

type security struct {
	certificate *renewingCertificate
	insecure    bool
	caFile      string
	// replicas is shown to the other replicas, whose addresses an operator's certificate may not cover.
	replicas *tls.Certificate
}

func newSecurity(config Config, keys store.Keys) (security, error) {
	s := security{insecure: config.TLS.Insecure}
	switch {
	case config.TLS.CertFile != "":
		s.certificate = &renewingCertificate{every: time.Minute, load: func() (tls.Certificate, error) {
			return tls.LoadX509KeyPair(config.TLS.CertFile, config.TLS.KeyFile)
		}}
	case config.TLS.Own:
		s.caFile = filepath.Join(config.DataDir, "ca.pem")
		authority, err := pki.OpenAuthority("Berth control CA", keys, snapshot.CAKey, s.caFile)
		if err != nil {
			return s, err
		}
		s.certificate = &renewingCertificate{every: time.Hour, load: func() (tls.Certificate, error) {
			return authority.IssuePair(ownNames(config))
		}}
	default:
		return s, nil
	}
	if _, err := s.certificate.get(nil); err != nil {
		return s, fmt.Errorf("load the TLS certificate: %w", err)
	}
	return s, nil
}

func ownNames(config Config) []string {
	hostname, _ := os.Hostname() // the addresses will do without it
	names := append([]string{"localhost", "127.0.0.1", "::1", hostname}, config.TLS.Names...)
	for _, address := range []string{config.Listen, config.PublicListen} {
		if host, _, err := net.SplitHostPort(address); err == nil {
			names = append(names, host)
		}
	}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			names = append(names, network.IP.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// listen returns a listener, and the URL under which this machine reaches it.
func (s security) listen(ctx context.Context, address string) (net.Listener, string, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("the listen address: %w", err)
	}
	if s.certificate == nil && !s.insecure && !resolved.IP.IsLoopback() {
		return nil, "", errors.New(address + " is not a loopback address, so tokens would cross the network in the clear; " +
			"add --tls, or --tls-cert and --tls-key, or --insecure")
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", resolved.String())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, "", fmt.Errorf("%w\nIf another Berth or the demo runs there, stop it; or choose another port", err)
	} else if err != nil {
		return nil, "", err
	}
	host := resolved.IP.String()
	if resolved.IP == nil || resolved.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	bound, _ := listener.Addr().(*net.TCPAddr)
	if s.certificate == nil {
		return listener, "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port)), nil
	}
	secured := tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}, GetCertificate: s.certificateFor})
	return secured, "https://" + net.JoinHostPort(s.certificate.nameFor(host), strconv.Itoa(bound.Port)), nil
}

func (s security) certificateFor(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if hello.ServerName == replicaName && s.replicas != nil {
		return s.replicas, nil
	}
	return s.certificate.get(hello)
}

// renewingCertificate loads its certificate again when it is older than every, and keeps the old one if that fails.
type renewingCertificate struct {
	every time.Duration
	load  func() (tls.Certificate, error)

	mu       sync.Mutex
	current  *tls.Certificate
	loadedAt time.Time
}

func (r *renewingCertificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil && time.Since(r.loadedAt) < r.every {
		return r.current, nil
	}
	r.loadedAt = time.Now()
	loaded, err := r.load()
	switch {
	case err == nil:
		r.current = &loaded
	case r.current == nil:
		return nil, err
	default:
		slog.Warn("the TLS certificate could not be renewed; the old one stays in use", "error", err)
	}
	return r.current, nil
}

// nameFor returns host if the certificate is valid for it, and otherwise a name that it is valid for.
func (r *renewingCertificate) nameFor(host string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	leaf := r.current.Leaf
	if i := slices.IndexFunc(leaf.DNSNames, func(name string) bool { return name != "" && name[0] != '*' }); i >= 0 && leaf.VerifyHostname(host) != nil {
		return leaf.DNSNames[i]
	}
	return host
}

func newHTTPServer(serving context.Context, handler http.Handler) *http.Server {
	protocols := &http.Protocols{}
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true) // gRPC on loopback
	return &http.Server{
		Handler:           handler,
		Protocols:         protocols,
		BaseContext:       func(net.Listener) context.Context { return serving },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          quietLog(),
	}
}

// quietLog is for what scanners and broken clients would fill the log with.
func quietLog() *log.Logger { return slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug) }
