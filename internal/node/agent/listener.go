package agent

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/serversdk/gamelift5"
	"github.com/berth/berth/internal/serversdk/native"
)

// systemBundles are where Linux distributions keep their trusted roots.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// sdkListener serves every server SDK on one port.
type sdkListener struct {
	agent    *Agent
	listener net.Listener
	server   *http.Server
	// certFile holds the listener's certificate, and bundleFile the system's roots as well.
	certFile, bundleFile string
	// address is where servers connect to. trust is the certificate, for those that cannot read the agent's files.
	address string
	trust   []byte
}

func listenForSDKs(a *Agent) (*sdkListener, error) {
	l := &sdkListener{agent: a}
	open := l.openOnLoopback
	if a.cluster != nil {
		open = l.openForPods
	}
	certificate, err := open()
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle(native.Handler(a))
	mux.Handle("/", gamelift5.Handler(a))
	l.server = &http.Server{
		Handler: mux,
		// The C++ and C# GameLift SDKs speak only TLS 1.2.
		TLSConfig:         &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{certificate}},
		BaseContext:       func(net.Listener) context.Context { return a.running },
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	return l, nil
}

func (l *sdkListener) openOnLoopback() (certificate tls.Certificate, err error) {
	dir := l.agent.config.Dir
	if certificate, err = pki.SelfSigned(filepath.Join(dir, "sdk.key"), "127.0.0.1", "localhost"); err != nil {
		return certificate, err
	}
	l.certFile, l.bundleFile = filepath.Join(dir, "sdk.pem"), filepath.Join(dir, "sdk-bundle.pem")
	if err := l.publish(pki.EncodeCertificate(certificate.Leaf.Raw)); err != nil {
		return certificate, err
	}
	if l.listener, err = bindSDKPort(l.agent); err == nil {
		l.address = l.listener.Addr().String()
	}
	return certificate, err
}

func (l *sdkListener) publish(certificate []byte) error {
	var roots []byte
	for _, path := range systemBundles {
		if roots, _ = os.ReadFile(path); len(roots) > 0 {
			break
		}
	}
	if err := disk.Ensure(l.certFile, certificate, 0o644); err != nil {
		return err
	}
	return disk.Ensure(l.bundleFile, slices.Concat(certificate, roots), 0o644)
}

// bindSDKPort takes the port that it had before. A new one lies below the ephemeral range, where an
// SDK that dials it while the agent is away cannot connect to itself, and outside the games' range.
func bindSDKPort(a *Agent) (net.Listener, error) {
	const lowest, count, tries = 10000, 10000, 100
	listen := func(port int) (net.Listener, error) {
		return net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	}
	if port := a.identity.SDKPort; port != 0 {
		listener, err := listen(port)
		if err == nil {
			return listener, nil
		}
		if slices.ContainsFunc(a.allServers(), (*server).usesSDK) {
			return nil, fmt.Errorf("running servers expect their SDK on port %d: %w", port, err)
		}
	}
	var err error
	for try := range tries {
		port := lowest + rand.IntN(count)
		if offer := a.config.Offer; port >= offer.FirstPort && port <= offer.LastPort && try < tries/2 {
			continue
		}
		var listener net.Listener
		if listener, err = listen(port); err != nil {
			continue
		}
		a.identity.SDKPort = port
		if err = a.identity.save(a.config.Dir); err == nil {
			return listener, nil
		}
		_ = listener.Close() // err is the cause
		break
	}
	return nil, fmt.Errorf("open a port for the server SDKs: %w", err)
}

// serve runs until the agent ends, and then drops every connection without a goodbye, which makes SDKs connect again.
func (l *sdkListener) serve() {
	context.AfterFunc(l.agent.running, func() { _ = l.server.Close() })
	_ = l.server.ServeTLS(l.listener, "", "") // it ends only with Close
}

// env returns the variables with which a server's SDK finds and trusts this listener.
func (l *sdkListener) env(r record, token string) map[string]string {
	switch r.Launch.Game.Ready.SDK {
	case game.Berth:
		return map[string]string{"BERTH_SDK_URL": "https://" + l.address, "BERTH_SDK_TOKEN": token, "BERTH_SDK_CA_FILE": l.certFile}
	case game.GameLift:
		env := gamelift5.Env("wss://"+l.address, token, r.ID, r.Launch.FleetID, hostID(r.Place.Node))
		env["SSL_CERT_FILE"], env["NODE_EXTRA_CA_CERTS"] = l.bundleFile, l.certFile
		return env
	default:
		return map[string]string{}
	}
}
