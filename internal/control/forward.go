package control

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/berth/berth/internal/core/fault"
)

const (
	// forwardedHeader marks a call that a standby has passed on, with the listener that it came to. It can only narrow what the call may do.
	forwardedHeader = "Berth-Forwarded"
	forwardedPublic = "public"
	// replicaName is the TLS server name under which a replica shows the certificate that all of them derive from the master key.
	replicaName = "replica.berth.invalid"
)

// forwarder passes calls on to the leader, with their own credentials and in their own version of HTTP.
type forwarder struct{ http1, http2 *http.Transport }

// unreached says that the leader has seen nothing of a call.
type unreached struct{ error }

func newForwarder(leader ed25519.PublicKey) *forwarder {
	transport := func(allow func(*http.Protocols)) *http.Transport {
		t := &http.Transport{
			Protocols: &http.Protocols{}, DisableCompression: true, MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: holdTime,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, network, address)
				if err != nil {
					return nil, unreached{err}
				}
				return conn, nil
			},
			TLSClientConfig: &tls.Config{
				ServerName: replicaName, MinVersion: tls.VersionTLS13, InsecureSkipVerify: true,
				VerifyConnection: func(state tls.ConnectionState) error {
					if len(state.PeerCertificates) == 0 || !leader.Equal(state.PeerCertificates[0].PublicKey) {
						return unreached{errors.New("what answers there is no replica of this installation")}
					}
					return nil
				},
			},
		}
		allow(t.Protocols)
		return t
	}
	return &forwarder{
		http1: transport(func(p *http.Protocols) { p.SetHTTP1(true) }),
		http2: transport(func(p *http.Protocols) { p.SetHTTP2(true); p.SetUnencryptedHTTP2(true) }),
	}
}

// forward reports false if the leader could not be reached, and has then touched neither the call nor its answer.
func (f *forwarder) forward(w http.ResponseWriter, r *http.Request, leader string, public bool) (reached bool) {
	target, err := url.Parse(leader)
	if err != nil {
		return false
	}
	proxy := httputil.ReverseProxy{
		Transport: f.http1, FlushInterval: -1, ErrorLog: quietLog(),
		Rewrite: func(p *httputil.ProxyRequest) {
			// The Host header stays, since AWS's clients sign it.
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.RawQuery = target.Scheme, target.Host, r.URL.RawQuery
			if p.Out.Header.Set(forwardedHeader, "main"); public {
				p.Out.Header.Set(forwardedHeader, forwardedPublic)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if _, untouched := errors.AsType[unreached](err); untouched {
				reached = false
				return
			}
			refuse(w, r, fault.Unavailable.Errorf("the leader of control was lost during the call, which may have taken effect; try again"))
		},
	}
	if r.ProtoMajor > 1 {
		proxy.Transport = f.http2
	}
	// The proxy would close the body, which another attempt may need.
	r.Body, reached = io.NopCloser(r.Body), true
	proxy.ServeHTTP(w, r)
	return reached
}

// ping is quick to give up, since it holds up the campaign.
func (f *forwarder) ping(ctx context.Context, leader string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, leader+"/healthz", nil)
	if err != nil {
		return err
	}
	response, err := f.http1.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (f *forwarder) post(ctx context.Context, url, bearer string, value, into any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + bearer}, forwardedHeader: {"main"}}
	response, err := f.http1.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%s: %w", url, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}
