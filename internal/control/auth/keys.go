package auth

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/secret"
)

// LoadMaster returns the secret that is kept under name, and first makes one if there is none.
// It is in no record, so that those alone give nobody an access key.
func LoadMaster(keys store.Keys, name string) (string, error) {
	content, err := keys(name, func() ([]byte, error) { return []byte(secret.New() + "\n"), nil })
	master := strings.TrimSpace(string(content))
	if err == nil && len(master) != len(secret.New()) {
		err = fmt.Errorf("%s is damaged; restore it, or delete it and make new access keys", name)
	}
	return master, err
}

// SecretAccessKey returns the secret of a token that is an access key.
func (k *Keyring) SecretAccessKey(token access.Token) string {
	return secret.Derive(k.Master, "access key "+token.Hash)
}

// AccessKey returns the caller that a live access key stands for, and the secret that it signs with.
func (k *Keyring) AccessKey(id string) (caller access.Caller, secretKey string, ok bool) {
	k.mu.RLock()
	c := k.accessKeys[id]
	k.mu.RUnlock()
	if c == nil || c.token.Expired(time.Now()) {
		return caller, "", false
	}
	return callerOf(c.token), k.SecretAccessKey(c.token), true
}

// SigningKey returns the key that a project's notifications are signed with.
func (k *Keyring) SigningKey(project string) []byte {
	key := sha256.Sum256([]byte(secret.Derive(k.Master, "notifications "+project)))
	return key[:]
}

// Seal returns 40 letters and digits that only control can compute for a text, and that serve one purpose.
func (k *Keyring) Seal(purpose, text string) string {
	return strings.TrimPrefix(secret.Derive(k.Master, "seal "+purpose+"\n"+text), secret.Prefix)
}
