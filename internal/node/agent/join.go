package agent

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/link"
)

// replicaPatience keeps a replica that hangs from holding up the next.
const replicaPatience = 4 * time.Second

// Join is how an agent in a process of its own reaches control.
type Join struct {
	// URLs are tried in order.
	URLs []string
	// Token is called for each connection, so that a new token needs no restart.
	Token func() (string, error)
	TLS   *tls.Config
	// Insecure allows plain HTTP beyond loopback.
	Insecure bool
}

// Validate refuses a URL that is malformed or would expose the token.
func (j Join) Validate() error {
	for _, address := range j.URLs {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
			return fmt.Errorf("%q is not a URL such as https://control.example.com:7700", address)
		}
		loopback := parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback()
		if parsed.Scheme == "http" && !loopback && !j.Insecure {
			return fmt.Errorf("%s would send the node token across the network in the clear; use https, or add --insecure", address)
		}
	}
	return nil
}

// Dial is a Config.Dial. A refusal is final only if every URL gives one.
func (j Join) Dial(ctx context.Context) (net.Conn, error) {
	token, err := j.Token()
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, address := range j.URLs {
		conn, err := j.dial(ctx, address, token)
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	err = errors.Join(failures...)
	for _, failure := range failures {
		if !isFinal(failure) {
			return nil, fault.Unavailable.Errorf("%v", err)
		}
	}
	return nil, err
}

func (j Join) dial(ctx context.Context, address, token string) (net.Conn, error) {
	transport := &http.Transport{TLSClientConfig: j.TLS}
	defer transport.CloseIdleConnections()
	patience := link.Patience
	if len(j.URLs) > 1 {
		patience = replicaPatience
	}
	handshake, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var local net.Addr
	handshake = httptrace.WithClientTrace(handshake, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { local = info.Conn.LocalAddr() }})
	socket, response, err := websocket.Dial(handshake, strings.TrimSuffix(address, "/")+link.Path, &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		HTTPHeader: http.Header{"Authorization": {"Bearer " + token}},
	})
	if err == nil {
		return localConn{Conn: link.OverWebSocket(ctx, socket), local: local}, nil
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fault.Unauthenticated.Errorf("%v%s", errors.Unwrap(err), dialing.Advice(err))
	}
	if response != nil && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) {
		defer response.Body.Close()
		var refusal struct{ Message string }
		_ = json.NewDecoder(io.LimitReader(response.Body, 1024)).Decode(&refusal) // the status says enough
		return nil, fault.Unauthenticated.Errorf("%s refused the node token: %s", address, refusal.Message)
	}
	return nil, fmt.Errorf("%w%s", err, dialing.Advice(err))
}

// localConn knows the address from which this machine reaches control.
type localConn struct {
	net.Conn
	local net.Addr
}

func (c localConn) LocalAddr() net.Addr { return c.local }
