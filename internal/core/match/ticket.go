package match

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match/agetree"
)

// ticket is a Ticket in the pool.
type ticket struct {
	// age.Created counts from the pool's epoch.
	age agetree.Age
	// party is empty in a backfill ticket.
	party
	// seen is the last gathering that met the ticket.
	seen uint64
	// closed has a bit for each team that the plan closedIn never lets the ticket join. Twins share the bit of the first.
	closed   uint64
	closedIn *plan

	id       string
	players  []flexmatch.Player
	backfill *backfill
	// kind sets the ticket apart, in the indexes, from those that cannot stand in for it.
	kind int
	// stage is that of the ticket's own age when the pool last looked.
	stage int
	// heldBack is set while the ticket is in the backlog, and in no index.
	heldBack bool

	turnState
}

type backfill struct {
	seated  []party
	regions []*symbol
	seats   int
	// excluded has the ids of the seated and the barred players, in order.
	excluded []string
}

func (t *ticket) created() time.Duration { return time.Duration(t.age.Created) }

// lead returns a party that is in every match of the ticket. A backfill ticket in which nobody is seated has none.
func (t *ticket) lead() *party {
	switch {
	case t.backfill == nil:
		return &t.party
	case len(t.backfill.seated) > 0:
		return &t.backfill.seated[0]
	}
	return nil
}

// span returns the range of the ticket's own numbers in a column.
func (t *ticket) span(column int) interval {
	if t.backfill == nil {
		return interval{t.numbers[column], t.numbers[column]}
	}
	all := nowhere
	for i := range t.backfill.seated {
		all = all.with(t.backfill.seated[i].numbers[column])
	}
	return all
}

// window returns where the numbers of the ticket's partners must lie.
func (t *ticket) window(s spread) interval {
	if t.lead() == nil {
		return everywhere
	}
	return s.around(t.span(s.column))
}

func (b *backfill) welcomes(t *ticket) bool {
	for i := range t.players {
		if _, excluded := slices.BinarySearch(b.excluded, t.players[i].ID); excluded {
			return false
		}
	}
	return true
}

func (l *layout) newBackfill(t Ticket, teams []flexmatch.Team) *backfill {
	b := &backfill{regions: l.internAll(t.Backfill.Regions), seats: t.Backfill.Seats, excluded: slices.Clone(t.Backfill.Barred)}
	for _, player := range t.Players {
		b.excluded = append(b.excluded, player.ID)
	}
	slices.Sort(b.excluded)
	for _, whole := range groupBy(t.Players, func(p flexmatch.Player) string { return p.Party }) {
		for _, members := range groupBy(whole, func(p flexmatch.Player) string { return p.Team }) {
			p := l.newParty(members, whole)
			p.seated, p.team = true, max(0, slices.IndexFunc(teams, func(team flexmatch.Team) bool { return team.Name == members[0].Team }))
			b.seated = append(b.seated, p)
		}
	}
	return b
}

// groupBy puts players with the same key together. One whose key is empty stays alone.
func groupBy(players []flexmatch.Player, key func(flexmatch.Player) string) (groups [][]flexmatch.Player) {
	for i, player := range players {
		at := -1
		if name := key(player); name != "" {
			at = slices.IndexFunc(groups, func(group []flexmatch.Player) bool { return key(group[0]) == name })
		}
		if at < 0 {
			groups = append(groups, players[i:i+1:i+1])
		} else {
			groups[at] = append(groups[at], player)
		}
	}
	return groups
}

func (l *layout) releaseTicket(t *ticket) {
	l.releaseParty(&t.party)
	if t.backfill == nil {
		return
	}
	for i := range t.backfill.seated {
		l.releaseParty(&t.backfill.seated[i])
	}
	for _, region := range t.backfill.regions {
		l.release(region)
	}
}
