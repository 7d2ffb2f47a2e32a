// Package sigv4 checks AWS Signature Version 4: in the header of an API call,
// and in the form of its own that Server SDK 5 puts in its socket's URL.
//
// Every error is a *wire.Error with the type and the words that AWS gives,
// for clients correct their clocks by them.
package sigv4

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/internal/control/gamelift/wire"
)

const (
	algorithm  = "AWS4-HMAC-SHA256"
	service    = "gamelift"
	terminator = "aws4_request"
	timeLayout = "20060102T150405Z"

	// maxSkew is how far the time of a signature may lie from ours.
	maxSkew = 15 * time.Minute
	// maxCredential bounds an access key with its scope, in bytes.
	maxCredential = 256
)

// Signature is a caller's claim, which means nothing until it is verified.
type Signature struct {
	AccessKey string

	scope   string // day/region/service/terminator
	stamp   string // signed, in timeLayout
	signed  time.Time
	headers string // the signed headers' names, joined by ";"
	mac     [sha256.Size]byte
}

// parse reads the parts that both forms have.
func parse(credential, stamp, mac string) (s Signature, err error) {
	if len(credential) > maxCredential || strings.Count(credential, "/") != 4 {
		return Signature{}, incomplete("Credential must have exactly 5 slash-delimited elements, e.g. keyid/date/region/service/term, and at most %d bytes.", maxCredential)
	}
	s.AccessKey, s.scope, _ = strings.Cut(credential, "/")
	s.stamp = stamp
	if s.signed, err = time.Parse(timeLayout, stamp); err != nil || len(stamp) != len(timeLayout) {
		return Signature{}, incomplete("Date must be in ISO-8601 'basic format'. Got '%.32s'.", stamp)
	}
	if len(mac) != hex.EncodedLen(len(s.mac)) {
		return Signature{}, mismatch()
	}
	if _, err := hex.Decode(s.mac[:], []byte(mac)); err != nil {
		return Signature{}, mismatch()
	}

	day, rest, _ := strings.Cut(s.scope, "/")
	region, rest, _ := strings.Cut(rest, "/")
	scopedTo, end, _ := strings.Cut(rest, "/")
	switch {
	case day != stamp[:len("20060102")]:
		return Signature{}, invalid("Date in Credential scope does not match YYYYMMDD from ISO-8601 version of date from HTTP.")
	case region == "":
		return Signature{}, invalid("Credential should be scoped to a valid region.")
	case scopedTo != service:
		return Signature{}, invalid("Credential should be scoped to correct service: '%s'.", service)
	case end != terminator:
		return Signature{}, invalid("Credential should be scoped with a valid terminator: '%s'.", terminator)
	}
	return s, nil
}

// CheckAge refuses a signature whose time is more than 15 minutes from now.
func (s Signature) CheckAge(now time.Time) error {
	format := func(t time.Time) string { return t.UTC().Format(timeLayout) }
	if earliest := now.Add(-maxSkew); s.signed.Before(earliest) {
		return invalid("Signature expired: %s is now earlier than %s (%s - 15 min.)", s.stamp, format(earliest), format(now))
	}
	if latest := now.Add(maxSkew); s.signed.After(latest) {
		return invalid("Signature not yet current: %s is still later than %s (%s + 15 min.)", s.stamp, format(latest), format(now))
	}
	return nil
}

// check reports whether the holder of secretKey signed this canonical request.
func (s Signature) check(canonical []byte, secretKey string) error {
	if secretKey == "" { // what a failed look-up leaves, and anybody can sign with
		return UnknownKey()
	}
	digest := sha256.Sum256(canonical)
	b := append(make([]byte, 0, 192), algorithm+"\n"...)
	b = append(append(b, s.stamp...), '\n')
	b = append(append(b, s.scope...), '\n')
	b = hex.AppendEncode(b, digest[:])

	key, known := keys.derive(secretKey, s.scope)
	if !hmac.Equal(sign(key, b), s.mac[:]) {
		return mismatch()
	}
	if !known {
		keys.keep(secretKey, s.scope, key)
	}
	return nil
}

func sign(key, message []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(message)
	return mac.Sum(nil)
}

// UnknownKey is the refusal of an access key that does not exist, or no longer does.
func UnknownKey() error {
	return &wire.Error{Type: "UnrecognizedClientException", Message: "The security token included in the request is invalid."}
}

func missing() error {
	return &wire.Error{Type: "MissingAuthenticationTokenException", Message: "Missing Authentication Token"}
}

func incomplete(format string, args ...any) error {
	return &wire.Error{Type: "IncompleteSignatureException", Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return &wire.Error{Type: "InvalidSignatureException", Message: fmt.Sprintf(format, args...)}
}

func mismatch() error {
	return invalid("The request signature we calculated does not match the signature you provided. Check your AWS Secret Access Key and signing method.")
}
