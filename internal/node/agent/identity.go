package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/secret"
)

// identity is what makes an agent the same node after a restart.
type identity struct {
	Secret string `json:"secret"`
	// Name is used unless the operator gives one.
	Name string `json:"name"`
	// SDKPort stays the same, because running servers connect to it again.
	SDKPort int `json:"sdkPort,omitempty"`
	// SDKAddress takes its place for servers that are pods.
	SDKAddress string `json:"sdkAddress,omitempty"`
}

var notInHostID = regexp.MustCompile(`[^a-zA-Z0-9]+`)

// hostID returns name in the form that the GameLift SDKs accept as a host id.
func hostID(name string) string { return strings.Trim(notInHostID.ReplaceAllString(name, "-"), "-") }

func identityFile(dir string) string { return filepath.Join(dir, "identity.json") }

func loadIdentity(dir string) (identity, error) {
	var id identity
	if err := disk.ReadJSON(identityFile(dir), &id); !errors.Is(err, fs.ErrNotExist) {
		return id, err
	}
	hostname, _ := os.Hostname() // the suffix alone will do
	hostname, _, _ = strings.Cut(strings.ToLower(hostname), ".")
	id.Secret = secret.New()
	id.Name = hostID(hostname[:min(len(hostname), 24)] + "-" + secret.Hash(id.Secret)[:6])
	return id, id.save(dir)
}

func (id identity) save(dir string) error {
	return disk.WriteJSONDurably(identityFile(dir), id)
}
