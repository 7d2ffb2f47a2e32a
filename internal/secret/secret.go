// Package secret makes and hashes bearer secrets, reads those in files, and keeps both out of logs.
package secret

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"net/http"
	"strings"
)

// Prefix starts every secret, so that a leaked one can be recognised.
const Prefix = "berth-"

// The GameLift SDKs put a token into a URL unescaped, so secrets keep to letters, digits and dashes.
func encode(random []byte) string {
	return Prefix + strings.ToLower(base32.StdEncoding.EncodeToString(random[:25]))
}

// New returns a secret with 200 random bits.
func New() string {
	random := make([]byte, 25)
	_, _ = rand.Read(random) // never fails
	return encode(random)
}

// Derive returns a secret that only the holder of parent can compute, and that is the same for the same key.
func Derive(parent, key string) string {
	mac := hmac.New(sha256.New, []byte(parent))
	mac.Write([]byte(key))
	return encode(mac.Sum(nil))
}

// Hash returns the form in which a secret is stored. Secrets are random, so a fast hash is enough.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Bearer returns the token in a request's Authorization header, or "".
func Bearer(header http.Header) string {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
