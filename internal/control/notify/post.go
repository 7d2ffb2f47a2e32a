package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/notice"
)

// maxAnswer bounds what is read of an answer's header, and of its body.
const maxAnswer = 64 << 10

// newClient calls the target and nothing else: no proxy, and no address that a redirect names.
func newClient(timeout time.Duration) *http.Client {
	return &http.Client{
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			MaxIdleConnsPerHost: maxFresh + maxRetries, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: timeout,
			MaxResponseHeaderBytes: maxAnswer, DisableCompression: true,
		},
	}
}

// post makes one attempt, signed as Standard Webhooks lays down.
func (c *Courier) post(n notice.Notice) error {
	request, err := http.NewRequestWithContext(c.ctx, http.MethodPost, n.URL, strings.NewReader(n.Body))
	if err != nil {
		return withoutURL(err)
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, c.keyOf(n.Project))
	mac.Write([]byte(n.EventID() + "." + now + "." + n.Body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Berth")
	request.Header.Set("Webhook-Id", n.EventID())
	request.Header.Set("Webhook-Timestamp", now)
	request.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))

	response, err := c.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswer) // so that the connection can be used again
	if response.StatusCode/100 != 2 {
		return status(response.StatusCode)
	}
	return nil
}

// A status is an answer other than success.
type status int

func (s status) Error() string { return fmt.Sprintf("it answered with status %d", int(s)) }

// isRefusal reports whether a failure may be due to the notice, so that others should not wait for it.
func isRefusal(err error) bool {
	s, answered := errors.AsType[status](err)
	return answered && s != http.StatusTooManyRequests && (s < http.StatusBadGateway || s > http.StatusGatewayTimeout)
}

// withoutURL keeps a secret in the target's path out of the log.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
