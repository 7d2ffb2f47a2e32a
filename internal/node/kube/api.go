package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	// patience bounds a call that is no stream.
	patience      = 15 * time.Second
	maxReplyBytes = 64 << 20
)

// api calls a cluster's core API in JSON.
type api struct {
	access Access
	client *http.Client
}

func newAPI(access Access) api {
	return api{access, &http.Client{
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: patience}).DialContext, TLSClientConfig: access.tls, TLSHandshakeTimeout: patience,
			// Only pings tell a quiet watch from one whose server has gone.
			ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: patience, PingTimeout: patience},
			IdleConnTimeout: time.Minute,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// refusal is the API's answer to a call that it did not carry out.
type refusal struct {
	Code    int
	Message string
}

func (r *refusal) Error() string { return "Kubernetes answered: " + r.Message }

// unless returns err unless it is a refusal with that status.
func unless(status int, err error) error {
	if refused, ok := errors.AsType[*refusal](err); ok && refused.Code == status {
		return nil
	}
	return err
}

// isFinal reports whether the same call would fail again.
func isFinal(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.Code < http.StatusInternalServerError && refused.Code != http.StatusTooManyRequests && refused.Code != http.StatusUnauthorized
}

// stream returns the body of a call's reply. path follows /api/v1, and body may be nil.
func (a api) stream(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var content []byte
	token, err := a.access.bearer()
	if err == nil && body != nil {
		content, err = json.Marshal(body)
	}
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, a.access.server+"/api/v1"+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"User-Agent": {"berth"}, "Content-Type": {"application/json"}}
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refused refusal
	_ = json.NewDecoder(io.LimitReader(response.Body, 16<<10)).Decode(&refused) // a proxy may answer in HTML
	return nil, &refusal{response.StatusCode, cmp.Or(refused.Message, response.Status)}
}

// call decodes the reply into result, unless that is nil.
func (a api) call(ctx context.Context, method, path string, body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, err := a.stream(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	if result == nil {
		result = &struct{}{}
	}
	if err := json.NewDecoder(io.LimitReader(reply, maxReplyBytes)).Decode(result); err != nil {
		return fmt.Errorf("read the answer of Kubernetes: %w", err)
	}
	return nil
}
