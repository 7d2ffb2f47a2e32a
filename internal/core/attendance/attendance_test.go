package attendance

import (
	"fmt"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/presence"
	"github.com/berth/berth/internal/core/state"
)

func at(second int) time.Time { return time.Unix(int64(1e9+second), 0) }

func newTx() (state.Tx, Subject) {
	s, _ := state.New(nil)
	return state.Tx{State: s, Now: at(100)}, Subject{Host: presence.Host{ID: "w", Node: "n"}, Project: "p"}
}

func TestPresenceCountsWhatTheSpecificationSays(t *testing.T) {
	tx, subject := newTx()
	expect := func(want string) {
		t.Helper()
		p := Of(tx.State, "w")
		if got := fmt.Sprint(len(p.Players), p.Connections, p.Waiting, p.Provisional, p.LastActivity.Unix()-1e9); got != want {
			t.Errorf("players, connections, waiting, provisional, last activity: got %s, want %s", got, want)
		}
	}
	NoteFlow(tx, subject, presence.Flow{ID: "a", Start: at(1)}, presence.Connection{})
	NoteFlow(tx, subject, presence.Flow{ID: "b", Start: at(2)}, presence.Connection{})
	NoteFlow(tx, subject, presence.Flow{ID: "browser", Start: at(3), Query: true}, presence.Connection{})
	expect("0 3 2 false 2")
	stay := gamelog.Stay{ID: "s", Start: at(4), Provisional: true}
	NoteStay(tx, subject, presence.Note{Stay: &stay}, presence.PlayerSession{}, presence.Connection{})
	expect("1 3 0 true 4")
	stay.Over, stay.End = true, at(9)
	NoteStay(tx, subject, presence.Note{Stay: &stay}, presence.PlayerSession{}, presence.Connection{})
	NoteFlow(tx, subject, presence.Flow{ID: "a", Start: at(1), End: at(7)}, presence.Connection{})
	expect("0 2 1 false 9")
}

func TestARepeatedNoteOpensNothingAndATrueEndReplacesAGuess(t *testing.T) {
	tx, subject := newTx()
	note := func(flow presence.Flow) time.Time {
		earlier, _ := tx.Connections.Get(flow.ID)
		NoteFlow(tx, subject, flow, earlier)
		c, _ := tx.Connections.Get(flow.ID)
		return c.EndedAt
	}
	open := presence.Flow{ID: "a", Gateway: "first", Start: at(1)}
	note(open)
	NoteGateway(tx, "n", presence.Period{ID: "first", Start: at(5)})
	if end := note(open); !end.IsZero() {
		t.Errorf("its own gateway ended it at %s", end)
	}
	NoteGateway(tx, "n", presence.Period{ID: "second", Start: at(6)})
	if end := note(open); !end.Equal(at(6)) {
		t.Errorf("after another gateway and a repeat it ends at %s", end)
	}
	open.End = at(3)
	if end := note(open); !end.Equal(at(3)) {
		t.Errorf("after its true end it ends at %s", end)
	}
}
