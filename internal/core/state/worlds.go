package state

import (
	"iter"

	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/world"
)

// worldTables is the part of State that holds worlds, and what is observed of players. Its indexes leave out what has ended.
type worldTables struct {
	Worlds         *Table[world.World]
	Backups        *Table[world.Backup]
	Connections    *Table[presence.Connection]
	PlayerSessions *Table[presence.PlayerSession]
	Spans          *Table[presence.Span]
	Activities     *Table[presence.Activity]

	// WorldsByName is keyed by project and name.
	WorldsByName *Index[Pair, world.World]
	// WorldsByNode has the worlds that wait for a node under "".
	WorldsByNode *Index[string, world.World]
	// ScheduledWorlds could be backed up if it is time. It and PendingBackups have the one key true.
	ScheduledWorlds      *Index[bool, world.World]
	PendingBackups       *Index[bool, world.Backup]
	BackupsByWorld       *Index[string, world.Backup]
	BackupsByKey         *Index[string, world.Backup]
	ConnectionsByHost    *Index[string, presence.Connection]
	ConnectionsByNode    *Index[string, presence.Connection]
	PlayerSessionsByHost *Index[string, presence.PlayerSession]
	SpansByHost          *Index[string, presence.Span]
}

func newWorldTables(journal *[]Change) (t worldTables) {
	t.Worlds, t.Backups = newTable[world.World](journal), newTable[world.Backup](journal)
	t.Connections, t.PlayerSessions = newTable[presence.Connection](journal), newTable[presence.PlayerSession](journal)
	t.Spans, t.Activities = newTable[presence.Span](journal), newTable[presence.Activity](journal)

	t.WorldsByName = newIndex(t.Worlds, func(w *world.World) (Pair, bool) { return Pair{w.Project, w.Name}, !w.Ended() })
	t.WorldsByNode = newIndex(t.Worlds, func(w *world.World) (string, bool) { return w.Node, !w.Ended() })
	t.ScheduledWorlds = newIndex(t.Worlds, func(w *world.World) (bool, bool) {
		return true, w.Spec.Backups.Every != 0 && w.Changed && w.Backup == "" && !w.Ended()
	})
	t.PendingBackups = newIndex(t.Backups, func(b *world.Backup) (bool, bool) { return true, b.State == world.BackupPending })
	t.BackupsByWorld = newIndex(t.Backups, func(b *world.Backup) (string, bool) { return b.WorldID, !b.Ended() })
	t.BackupsByKey = newIndex(t.Backups, func(b *world.Backup) (string, bool) { return b.Key, b.Key != "" })
	t.ConnectionsByHost = newIndex(t.Connections, func(c *presence.Connection) (string, bool) { return c.Host.ID, !c.Ended() })
	t.ConnectionsByNode = newIndex(t.Connections, func(c *presence.Connection) (string, bool) { return c.Host.Node, !c.Ended() })
	t.PlayerSessionsByHost = newIndex(t.PlayerSessions, func(p *presence.PlayerSession) (string, bool) { return p.Host.ID, !p.Ended() })
	t.SpansByHost = newIndex(t.Spans, func(s *presence.Span) (string, bool) { return s.Host.ID, !s.Ended() })
	return t
}

// WorldsOf yields a project's worlds that have not ended, oldest first.
func (s *State) WorldsOf(project string) iter.Seq[world.World] {
	return s.Worlds.Where(func(w *world.World) bool { return w.Project == project && !w.Ended() })
}
