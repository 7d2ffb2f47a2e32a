package world

import (
	"time"

	"github.com/berth/berth/internal/core/record"
)

const (
	// MaxBackups bounds the backups of one world.
	MaxBackups = 1000
	// MaxBackupBytes bounds an archive, and also what comes out of one.
	MaxBackupBytes = 1 << 40
	// ChunkBytes is the most of an archive that travels in one message.
	ChunkBytes = 256 << 10
	// BackupTimeout is how long a backup may take from its request until control has all of it.
	BackupTimeout = 6 * time.Hour
)

// BackupState is the state of a backup.
type BackupState string

// The states of a backup.
const (
	BackupPending  BackupState = "pending"
	BackupComplete BackupState = "complete"
	BackupFailed   BackupState = "failed"
	BackupDeleted  BackupState = "deleted"
)

// BackupLifecycle is the transition table of a backup.
var BackupLifecycle = record.Lifecycle[BackupState]{
	BackupPending:  {BackupComplete, BackupFailed},
	BackupComplete: {BackupDeleted},
	BackupFailed:   nil,
	BackupDeleted:  nil,
}

// Origin is why a backup was made.
type Origin string

// The origins. Only a Scheduled backup is ever deleted unasked.
const (
	Manual    Origin = "manual"
	Scheduled Origin = "schedule"
	Imported  Origin = "import"
)

// Backup is an archive of a world's files that control holds, so that it outlives the world's node.
type Backup struct {
	record.Header
	State   BackupState `json:"state"`
	WorldID string      `json:"worldId"`
	World   string      `json:"world"`
	Origin  Origin      `json:"origin"`
	Key     string      `json:"key,omitempty"`
	Size    int64       `json:"size,omitempty"`
	SHA256  string      `json:"sha256,omitempty"`
}

// Meta implements record.Record. A backup is listed under its world's name, so that it is found after that world has been deleted.
func (b Backup) Meta() record.Meta {
	return record.Meta{Header: b.Header, Kind: record.Backup, State: string(b.State), Parent: b.World, Key: b.Key}
}

// Move follows BackupLifecycle to the state to.
func (b *Backup) Move(to BackupState, now time.Time, reason string) {
	BackupLifecycle.Move(&b.Header, &b.State, to, now, reason)
}
