// Package build defines the pushed files of a game.
package build

import (
	"regexp"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/words"
)

// The limits of a build. MaxBytes holds for its archive both with and without compression.
const (
	MaxBytes   int64 = 64 << 30
	MaxEntries       = 500_000
	MaxPath          = 1024
	maxVersion       = 1024
)

// State is the state of a build.
type State string

// The states of a build. One that fails or is deleted leaves no record.
const (
	Uploading State = "uploading"
	Ready     State = "ready"
)

// Build is one directory's content in one project.
type Build struct {
	record.Header
	State State  `json:"state"`
	Name  string `json:"name"`
	// Version tells it from the other builds of its name. Unless the operator gives one, it is a number that is set when the upload ends.
	Version string        `json:"version,omitempty"`
	Labels  record.Labels `json:"labels,omitzero"`
	// SDK is the version of the GameLift SDK for a fleet that no Game describes.
	SDK     game.SDK `json:"sdk,omitempty"`
	Content Content  `json:"content"`
	// PushedAt is the latest push of this content.
	PushedAt time.Time `json:"pushedAt,omitzero"`
}

// Content is what a node needs to fetch and verify a build.
type Content struct {
	// SHA256 is that of the tar file before compression, in lower case.
	SHA256 string `json:"sha256"`
	// ArchiveSize counts the compressed bytes, and Size those of the files.
	ArchiveSize int64 `json:"archiveSize,omitempty"`
	Size        int64 `json:"size,omitempty"`
}

// Meta implements record.Record.
func (b Build) Meta() record.Meta {
	return record.Meta{Header: b.Header, Kind: record.Build, State: string(b.State)}
}

// Reference is how people name the build.
func (b Build) Reference() string {
	if b.State != Ready {
		return b.ID
	}
	return b.Name + ":" + b.Version
}

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Validate refuses a digest that could not be used as a file name.
func (c Content) Validate() error {
	if !sha256Pattern.MatchString(c.SHA256) {
		return fault.Invalid.Errorf("a SHA-256 is 64 hexadecimal digits, not %s", words.Quote(c.SHA256))
	}
	return nil
}

// Validate lists what is wrong with the fields that an operator gives.
func (b Build) Validate() fault.Problems {
	problems := b.Labels.Validate()
	problems.Check("name", words.CheckName("the name", b.Name))
	problems.Check("version", words.CheckLine("the version", b.Version, maxVersion))
	problems.Check("sha256", b.Content.Validate())
	if b.SDK != game.NoSDK && !b.SDK.IsGameLift() {
		problems.Addf("sdk", "must be gamelift, gamelift3 or gamelift4, not %s", words.Quote(string(b.SDK)))
	}
	return problems
}
