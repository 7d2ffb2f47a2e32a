// Package dialing holds what the clients of Berth's Connect services share: headers, trust and retries.
package dialing

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"connectrpc.com/connect"

	"github.com/berth/berth/internal/core/fault"
)

const (
	// ReasonHeader carries the exact cause of an error.
	ReasonHeader = "Berth-Reason"
	// ProjectHeader lets an operator of the default project act in another.
	ProjectHeader = "Berth-Project"
)

// Trusting returns a TLS configuration that trusts only the certificates in caFile, or the system's if that is empty.
func Trusting(caFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	content, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("the CA file: %w", err)
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", caFile)
	}
	return config, nil
}

// HTTPClient implements connect.HTTPClient. It adds a token to each request, and uses no proxy and follows no redirect.
type HTTPClient struct {
	transport      *http.Transport
	token, project string
}

// NewHTTPClient returns a client that trusts caFile as Trusting does. project may be empty.
func NewHTTPClient(token, project, caFile string) (*HTTPClient, error) {
	trust, err := Trusting(caFile)
	if err != nil {
		return nil, err
	}
	return &HTTPClient{token: token, project: project, transport: &http.Transport{
		TLSClientConfig: trust, TLSHandshakeTimeout: 10 * time.Second, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 1024, IdleConnTimeout: time.Minute,
	}}, nil
}

// UseHTTP1 gives each open call a connection of its own. Between two processes of one machine that halves a call's cost.
func (c *HTTPClient) UseHTTP1() {
	c.transport.ForceAttemptHTTP2 = false
	c.transport.TLSClientConfig.ClientSessionCache = tls.NewLRUClientSessionCache(1)
}

// Do sends one request.
func (c *HTTPClient) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("Authorization", "Bearer "+c.token)
	if c.project != "" {
		request.Header.Set(ProjectHeader, c.project)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, markBroken(request.Context(), err)
	}
	response.Body = replyBody{response.Body, request.Context()}
	return response, nil
}

// markBroken gives a connection that broke the code unavailable. Connect would say that the caller has canceled.
func markBroken(ctx context.Context, err error) error {
	if ctx.Err() == nil && (errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return connect.NewError(connect.CodeUnavailable, err)
	}
	return err
}

type replyBody struct {
	io.ReadCloser
	ctx context.Context
}

func (b replyBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	return n, markBroken(b.ctx, err)
}

// Close closes the idle connections.
func (c *HTTPClient) Close() { c.transport.CloseIdleConnections() }

// Reason returns the exact cause that Berth gave for err, or "" if err did not come from Berth.
func Reason(err error) string {
	if failure, ok := errors.AsType[*connect.Error](err); ok {
		return failure.Meta().Get(ReasonHeader)
	}
	return ""
}

// IsUnsendable reports whether a request could not be encoded, which happens when its text is not UTF-8.
func IsUnsendable(err error) bool {
	return !connect.IsWireError(err) && strings.Contains(err.Error(), "invalid UTF-8")
}

// Advice says what to do about a failure to connect, if there is a likely cause.
func Advice(err error) string {
	switch text := err.Error(); {
	case errors.As(err, new(x509.HostnameError)):
		return "; use one of those names, or add this one to control with --tls-name"
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "; if control uses Berth's own authority, name its ca.pem with --ca-file or BERTH_CA_FILE"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "; control does not serve TLS, so use http://"
	case strings.HasSuffix(text, "400 Bad Request"), strings.HasSuffix(text, "but got 400"):
		return "; if control serves TLS, use https://"
	default:
		return ""
	}
}

// isTransient reports whether the same call may succeed later: the other side was away, or the connection broke.
func isTransient(err error) bool {
	failure, ok := errors.AsType[*connect.Error](err)
	switch {
	case !ok || IsUnsendable(err) || Advice(err) != "" || errors.As(err, new(*tls.CertificateVerificationError)):
		return false
	case Reason(err) != "" || connect.IsWireError(err):
		return failure.Code() == connect.CodeUnavailable
	default:
		// Connect gives a broken connection almost any code. These come only from an HTTP status.
		return !slices.Contains([]connect.Code{connect.CodeUnimplemented, connect.CodeUnauthenticated, connect.CodePermissionDenied}, failure.Code())
	}
}

// Retry repeats call while it fails transiently, until ctx ends. call must be safe to repeat.
func Retry(ctx context.Context, call func() error) error {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := call()
		if !isTransient(err) || ctx.Err() != nil {
			return err
		}
		if Reason(err) == string(fault.Overloaded) {
			pause = 2 * time.Second // at least the second that Retry-After asks for
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

// Broken returns the error of a stream that ended although it should not have. err is the stream's own, or nil.
func Broken(err error) error {
	if err == nil {
		return connect.NewError(connect.CodeUnavailable, io.ErrUnexpectedEOF)
	}
	return err
}
