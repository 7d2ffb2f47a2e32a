package sigv4

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxAuthorization bounds the Authorization header, in bytes.
const maxAuthorization = 2048

// Parse reads the signature of an API call. It does not touch the body.
func Parse(r *http.Request) (Signature, error) {
	header := r.Header.Get("Authorization")
	if header == "" {
		return Signature{}, missing()
	}
	parameters, ok := strings.CutPrefix(header, algorithm+" ")
	if !ok || len(header) > maxAuthorization {
		return Signature{}, incomplete("Authorization header must use the algorithm %s and have at most %d bytes.", algorithm, maxAuthorization)
	}
	names := [...]string{"Credential", "SignedHeaders", "Signature"}
	var values [len(names)]string
	for parameter := range strings.SplitSeq(parameters, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(parameter), "=")
		i := slices.Index(names[:], name)
		if i < 0 || values[i] != "" {
			return Signature{}, incomplete("Authorization header has an unknown or repeated parameter '%.32s'.", name)
		}
		values[i] = value
	}
	if i := slices.Index(values[:], ""); i >= 0 {
		return Signature{}, incomplete("Authorization header requires '%s' parameter.", names[i])
	}

	dateHeader, stamp := dateOf(r)
	if stamp == "" {
		return Signature{}, incomplete("Authorization header requires existence of either a 'X-Amz-Date' or a 'Date' header.")
	}
	if err := checkSigned(r, values[1], dateHeader); err != nil {
		return Signature{}, err
	}
	s, err := parse(values[0], stamp, values[2])
	s.headers = values[1]
	return s, err
}

// dateOf returns the header that dates a request, and its time in the form that is signed.
func dateOf(r *http.Request) (header, stamp string) {
	if stamp = r.Header.Get("X-Amz-Date"); stamp != "" {
		return "x-amz-date", stamp
	}
	stamp = r.Header.Get("Date")
	if t, err := http.ParseTime(stamp); err == nil {
		stamp = t.UTC().Format(timeLayout)
	}
	return "date", stamp
}

// checkSigned insists on the headers without which a signature could be used
// again for another host, time or operation. Names must be in order, so that
// none is repeated and the canonical request is no larger than the request.
func checkSigned(r *http.Request, headers, dateHeader string) error {
	needed := []string{"host", dateHeader, "x-amz-target"}
	if _, ok := r.Header["X-Amz-Target"]; !ok {
		needed = needed[:2]
	}
	last := ""
	for name := range strings.SplitSeq(headers, ";") {
		if name <= last || name != strings.ToLower(name) {
			return incomplete("'SignedHeaders' must be sorted, in lower case and without repeats.")
		}
		if i := slices.Index(needed, name); i >= 0 {
			needed = slices.Delete(needed, i, i+1)
		}
		last = name
	}
	if len(needed) > 0 {
		return incomplete("'%s' must be a 'SignedHeader' in the AWS Authorization.", needed[0])
	}
	return nil
}

// Verify checks that the holder of secretKey signed r, from which s was parsed,
// with this body and within 15 minutes of now.
func (s Signature) Verify(r *http.Request, body []byte, secretKey string, now time.Time) error {
	if err := s.CheckAge(now); err != nil {
		return err
	}
	b := append(append(make([]byte, 0, 1024), r.Method...), '\n')
	b = append(appendEscaped(b, cmp.Or(r.URL.EscapedPath(), "/"), true), '\n')
	if r.URL.RawQuery != "" {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return mismatch()
		}
		b = appendQuery(b, query)
	}
	b = append(b, '\n')
	for name := range strings.SplitSeq(s.headers, ";") {
		b = append(appendHeader(append(append(b, name...), ':'), r, name), '\n')
	}
	b = append(append(append(b, '\n'), s.headers...), '\n')
	digest := sha256.Sum256(body)
	return s.check(hex.AppendEncode(b, digest[:]), secretKey)
}

// appendHeader appends a header's values, with each run of spaces as one.
func appendHeader(b []byte, r *http.Request, name string) []byte {
	// net/http moves these out of the header.
	switch {
	case name == "host":
		return append(b, r.Host...)
	case name == "transfer-encoding":
		return append(b, strings.Join(r.TransferEncoding, ",")...)
	case name == "content-length" && r.ContentLength >= 0:
		return strconv.AppendInt(b, r.ContentLength, 10)
	}
	for i, value := range r.Header.Values(name) {
		if i > 0 {
			b = append(b, ',')
		}
		for value = strings.TrimSpace(value); ; {
			before, after, found := strings.Cut(value, "  ")
			if b = append(b, before...); !found {
				break
			}
			b, value = append(b, ' '), strings.TrimLeft(after, " ")
		}
	}
	return b
}

func appendQuery(b []byte, query url.Values) []byte {
	var pairs [][]string
	for name, values := range query {
		for _, value := range values {
			pairs = append(pairs, []string{string(appendEscaped(nil, name, false)), string(appendEscaped(nil, value, false))})
		}
	}
	slices.SortFunc(pairs, slices.Compare)
	for i, pair := range pairs {
		if i > 0 {
			b = append(b, '&')
		}
		b = append(b, pair[0]+"="+pair[1]...)
	}
	return b
}

// appendEscaped escapes all but RFC 3986's unreserved characters and, in a path, the slash.
func appendEscaped(b []byte, s string, path bool) []byte {
	const digits = "0123456789ABCDEF"
	for i := range len(s) {
		switch c := s[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '-', c == '.', c == '_', c == '~', c == '/' && path:
			b = append(b, c)
		default:
			b = append(b, '%', digits[c>>4], digits[c&15])
		}
	}
	return b
}
