package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/berth/berth/internal/control/auth"
)

const signInLifetime = 12 * time.Hour

// signIn is what the cookie holds. It is encrypted rather than stored, so it outlasts a restart and a failover.
type signIn struct {
	auth.Login
	ID     string
	Expiry time.Time
}

func newSealer(keyring *auth.Keyring) cipher.AEAD {
	key := sha256.Sum256([]byte(keyring.Seal("cookie key", "")))
	block, _ := aes.NewCipher(key[:])                // the key has a valid length
	sealer, _ := cipher.NewGCMWithRandomNonce(block) // the block is AES
	return sealer
}

func (v *visit) readCookie() (in signIn, ok bool) {
	cookie, err := v.request.Cookie(v.cookieName)
	if err != nil {
		return in, false
	}
	content, err := base64.RawURLEncoding.DecodeString(cookie.Value)
	if err == nil {
		content, err = v.sealer.Open(nil, nil, content, nil)
	}
	if err != nil || json.Unmarshal(content, &in) != nil {
		return in, false
	}
	return in, v.holds(in)
}

func (c *Console) holds(in signIn) bool {
	_, ended := c.signedOut.Load(in.ID)
	return !ended && time.Now().Before(in.Expiry)
}

func (v *visit) writeCookie(in signIn) {
	content, _ := json.Marshal(in) // it has only strings and a time
	v.setCookie(base64.RawURLEncoding.EncodeToString(v.sealer.Seal(nil, nil, content, nil)), int(time.Until(in.Expiry).Seconds()))
}

// setCookie names each path, since a cookie for "/" would also go to the games on other ports of the host.
func (v *visit) setCookie(value string, seconds int) {
	paths := []string{root}
	if v.Play != nil {
		paths = append(paths, playRoot)
	}
	secure := v.request.TLS != nil || strings.HasPrefix(v.request.Header.Get("Origin"), "https:") || v.request.Header.Get("X-Forwarded-Proto") == "https"
	for _, path := range paths {
		http.SetCookie(v.writer, &http.Cookie{
			Name: v.cookieName, Value: value, Path: path, MaxAge: seconds, HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode,
		})
	}
}

// formToken ties a form to the sign-in and the project that it was shown in.
func (v *visit) formToken() string {
	return v.Keyring.Seal("console form", v.signIn.ID+" "+v.caller.Project)
}
