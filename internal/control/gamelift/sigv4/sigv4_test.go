package sigv4_test

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/berth/berth/internal/control/gamelift/sigv4"
	"github.com/berth/berth/internal/control/gamelift/wire"
)

const (
	accessKey, secretKey = "dummy", "dummy-secret"
	body                 = `{"Limit":1}`

	missing    = "MissingAuthenticationTokenException"
	incomplete = "IncompleteSignatureException"
	invalid    = "InvalidSignatureException"
)

var signedAt = time.Date(2026, 3, 4, 23, 59, 0, 0, time.UTC)

// signed returns the text of a call that AWS's own signer has signed. The call is never sent.
func signed(t testing.TB, secret, pathAndQuery string, header http.Header) string {
	r, err := http.NewRequest(http.MethodPost, "http://127.0.0.1:7700"+pathAndQuery, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if r.Header = header; header == nil {
		r.Header = http.Header{"X-Amz-Target": {"GameLift.ListFleets"}}
	}
	var text strings.Builder
	credentials := aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secret}
	err = v4.NewSigner().SignHTTP(t.Context(), credentials, r, fmt.Sprintf("%x", sha256.Sum256([]byte(body))), "gamelift", "us-west-2", signedAt)
	if err = errors.Join(err, r.Write(&text)); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func read(text string) (r *http.Request, content []byte, err error) {
	if r, err = http.ReadRequest(bufio.NewReader(strings.NewReader(text))); err == nil {
		content, err = io.ReadAll(r.Body)
	}
	return r, content, err
}

func verify(text, secret string, now time.Time) error {
	r, content, err := read(text)
	if err != nil {
		return err
	}
	s, err := sigv4.Parse(r)
	if err != nil {
		return err
	}
	return s.Verify(r, content, secret, now)
}

func refusedAs(err error, errorType, message string) bool {
	e, ok := errors.AsType[*wire.Error](err)
	return ok && e.Type == errorType && strings.Contains(e.Message, message)
}

func TestWhatAWSsSignerSignsIsTaken(t *testing.T) {
	for _, text := range []string{
		signed(t, secretKey, "", nil),
		signed(t, secretKey, "/service/GameLift/operation/ListFleets", http.Header{"Smithy-Protocol": {"rpc-v2-cbor"}}),
		signed(t, secretKey, "/a%20b/%C3%AB:*~", nil),
		signed(t, secretKey, "/?b=2&a=z&a=y+x&empty&c=%2F~*", nil),
		signed(t, secretKey, "/", http.Header{"X-Spaced": {"a   b  c", "d"}, "X-Empty": {""}, "X-Amz-Security-Token": {"token"}}),
	} {
		// The second time, the signing key is a cached one.
		if err := errors.Join(verify(text, secretKey, signedAt), verify(text, secretKey, signedAt)); err != nil {
			t.Errorf("%v in:\n%s", err, text)
		}
		if err := verify(text, "another", signedAt); !refusedAs(err, invalid, "does not match") {
			t.Errorf("with another secret: %v", err)
		}
	}
}

func TestAnEmptySecretVerifiesNothing(t *testing.T) {
	if err := verify(signed(t, "", "/", nil), "", signedAt); !refusedAs(err, "UnrecognizedClientException", "") {
		t.Errorf("got %v", err)
	}
}

func TestASignatureHoldsForFifteenMinutesEitherWay(t *testing.T) {
	const limit = 15 * time.Minute
	text := signed(t, secretKey, "/", nil)
	for age, want := range map[time.Duration]string{
		limit: "", -limit: "", limit + time.Second: "Signature expired", -limit - time.Second: "Signature not yet current",
	} {
		if err := verify(text, secretKey, signedAt.Add(age)); want == "" && err != nil || want != "" && !refusedAs(err, invalid, want) {
			t.Errorf("at the age of %s: %v", age, err)
		}
	}
}

var edits = []struct{ from, to, errorType, message string }{
	{`"Limit":1`, `"Limit":2`, invalid, "does not match"},
	{"GameLift.ListFleets", "GameLift.DeleteFleet", invalid, "does not match"},
	{"127.0.0.1:7700", "127.0.0.1:7701", invalid, "does not match"},
	{"POST / ", "POST /service/GameLift/operation/DeleteFleet ", invalid, "does not match"},
	{"POST / ", "POST /?a=%zz ", invalid, "does not match"},
	{"T235900Z", "T235901Z", invalid, "does not match"},
	{"us-west-2", "us-east-1", invalid, "does not match"},
	{"Signature=", "Signature=0", invalid, "does not match"},
	{"/20260304/", "/20260305/", invalid, "Date in Credential scope"},
	{"/us-west-2/", "//", invalid, "valid region"},
	{"/gamelift/", "/s3/", invalid, "correct service"},
	{"aws4_request", "aws5_request", invalid, "valid terminator"},
	{"Authorization:", "X-Other:", missing, ""},
	{"AWS4-HMAC-SHA256", "Bearer", incomplete, "must use the algorithm"},
	{"Credential=", "Credential=" + strings.Repeat("k", 300), incomplete, "at most 256 bytes"},
	{"Credential=", "Credential=" + strings.Repeat("k", 3000), incomplete, "at most 2048 bytes"},
	{"/aws4_request", "", incomplete, "exactly 5"},
	{", Signature=", ", Signature=0, Signature=", incomplete, "repeated parameter 'Signature'"},
	{", Signature=", "\r\nX-Other: ", incomplete, "requires 'Signature'"},
	{"X-Amz-Date:", "X-Other:", incomplete, "existence of either"},
	{"T235900Z", "T235900.5Z", incomplete, "ISO-8601"},
	{";host", "", incomplete, "'host' must be"},
	{";x-amz-date", "", incomplete, "'x-amz-date' must be"},
	{";x-amz-target", "", incomplete, "'x-amz-target' must be"},
	{";host", ";host;host", incomplete, "without repeats"},
}

func TestAnEditedCallIsRefusedAsAWSRefusesIt(t *testing.T) {
	text := signed(t, secretKey, "/", nil)
	for _, e := range edits {
		if err := verify(strings.Replace(text, e.from, e.to, 1), secretKey, signedAt); !refusedAs(err, e.errorType, e.message) {
			t.Errorf("%q as %.40q: %v", e.from, e.to, err)
		}
	}
}

// socketQuery signs as the server SDKs do: the canonical request is these three parameters and nothing else.
func socketQuery(escapedProcess string) string {
	const scope, stamp = "20260304/us-west-2/gamelift/aws4_request", "20260304T235900Z"
	canonical := "ComputeId=laptop&FleetId=fleet-1&pID=" + escapedProcess
	key := []byte("AWS4" + secretKey)
	for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, scope, sha256.Sum256([]byte(canonical)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("Authorization=SigV4&%s&sdkLanguage=Go&X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=%s&X-Amz-Date=%s&X-Amz-Signature=%x",
		canonical, url.QueryEscape(accessKey+"/"+scope), stamp, key)
}

func verifySocket(rawQuery string) (url.Values, error) {
	query, _ := url.ParseQuery(rawQuery)
	s, err := sigv4.ParseSocket(query)
	if err != nil {
		return nil, err
	}
	return query, s.VerifySocket(query, secretKey)
}

func TestASocketsSignatureCoversComputeFleetAndProcess(t *testing.T) {
	// The Go SDK signs a space as a plus.
	for _, process := range []string{"p-1", "a%2Fb%2B%2520", "my%20game", "my+game"} {
		if _, err := verifySocket(socketQuery(process)); err != nil {
			t.Errorf("process %s: %v", process, err)
		}
	}
	for _, e := range []struct{ from, to, errorType string }{
		{"laptop", "desktop", invalid},
		{"fleet-1", "fleet-2", invalid},
		{"my+game", "my%2Bgame", invalid},
		{"pID=", "pID=other&pID=", incomplete},
		{"FleetId", "Fleet", incomplete},
		{"SHA256", "SHA1", incomplete},
		{"=SigV4", "=token", missing},
	} {
		if _, err := verifySocket(strings.Replace(socketQuery("my+game"), e.from, e.to, 1)); !refusedAs(err, e.errorType, "") {
			t.Errorf("%q as %q: %v", e.from, e.to, err)
		}
	}
}

func requireShortRefusal(t *testing.T, err error) {
	if e, ok := errors.AsType[*wire.Error](err); !ok || len(e.Message) > 400 {
		t.Fatalf("refused with %v", err)
	}
}

func FuzzHeader(f *testing.F) {
	original := signed(f, secretKey, "/?a=b", nil)
	f.Add(original)
	for _, e := range edits {
		f.Add(strings.Replace(original, e.from, e.to, 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, content, err := read(text)
		if err != nil {
			return
		}
		if err := verify(text, secretKey, signedAt); err != nil {
			requireShortRefusal(t, err)
		} else if !bytes.Equal(content, []byte(body)) || r.Header.Get("X-Amz-Target") != "GameLift.ListFleets" || r.Host != "127.0.0.1:7700" {
			t.Fatal("another call has the same signature")
		}
	})
}

func FuzzSocket(f *testing.F) {
	f.Add(socketQuery("my+game"))
	f.Fuzz(func(t *testing.T, rawQuery string) {
		if query, err := verifySocket(rawQuery); err != nil {
			requireShortRefusal(t, err)
		} else if query.Get("ComputeId") != "laptop" || query.Get("FleetId") != "fleet-1" || query.Get("pID") != "my game" {
			t.Fatal("another process has the same signature")
		}
	})
}
