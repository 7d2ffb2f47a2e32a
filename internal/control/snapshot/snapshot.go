// Package snapshot writes a backup of a whole installation, as a gzipped tar file, and restores one into any store.
package snapshot

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/berth/berth/internal/core/record"
)

// Path is the route that serves a backup.
const Path = "/backup"

// The names of an installation's keys.
const (
	MasterKey  = "master.key"
	GamesCAKey = "games-ca.key"
	CAKey      = "ca.key"
)

var keyNames = []string{MasterKey, GamesCAKey, CAKey}

// format rises when an older Berth could no longer restore a backup whole.
const format = 1

// The entries of an archive, in their order. The folders hold numbered files of JSON lines, the keys, and the store's files.
const (
	headName      = "berth-backup.json"
	recordsFolder = "records"
	eventsFolder  = "events"
	keysFolder    = "keys"
	filesFolder   = "files"
	endName       = "end.json"
)

// An entry of lines is closed once it has chunkBytes. No line comes near the rest of maxEntry.
const (
	chunkBytes = 2 << 20
	maxEntry   = 64 << 20
)

type head struct {
	Format    int       `json:"format"`
	Time      time.Time `json:"time"`
	LastEvent int64     `json:"lastEvent"`
}

type line struct {
	Kind record.Kind     `json:"kind,omitempty"`
	Seq  int64           `json:"seq,omitempty"`
	Body json.RawMessage `json:"body"`
}

// Summary counts what a backup holds. As its last entry, it shows that nothing is missing.
type Summary struct {
	Records int `json:"records"`
	Events  int `json:"events"`
	Keys    int `json:"keys"`
	Files   int `json:"files"`
}

func (s Summary) String() string {
	return fmt.Sprintf("%d records, %d events, %d keys and %d files", s.Records, s.Events, s.Keys, s.Files)
}
