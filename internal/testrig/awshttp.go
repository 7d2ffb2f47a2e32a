package testrig

import (
	"io"
	"net/http"
)

// AWSHTTP is the HTTP client for an aws-sdk-go-v2 client that must not need a second attempt.
//
// The SDK closes a request's body when the reply begins, and the body's WriteTo then fails. If the reply is so quick that
// net/http has yet to look for the body's end, net/http takes that for a failed write and closes the connection under the reply.
type AWSHTTP struct{}

// Do sends the request with its body's WriteTo hidden.
func (AWSHTTP) Do(r *http.Request) (*http.Response, error) {
	if r.ContentLength > 0 {
		r.Body = struct{ io.ReadCloser }{r.Body}
	}
	return http.DefaultClient.Do(r)
}
