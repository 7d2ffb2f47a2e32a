package cli

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/words"
)

// stayList keeps the latest version of each stay.
type stayList struct {
	stays []gamelog.Stay
	index map[string]int
}

func (l *stayList) add(changed []gamelog.Stay) {
	for _, stay := range changed {
		if i, known := l.index[stay.ID]; known {
			l.stays[i] = stay
		} else {
			l.index[stay.ID], l.stays = len(l.stays), append(l.stays, stay)
		}
	}
}

func (l *stayList) byStart() []gamelog.Stay {
	return slices.SortedStableFunc(slices.Values(l.stays), func(a, b gamelog.Stay) int { return a.Start.Compare(b.Start) })
}

// remarkOn tells what the result itself does not show.
func remarkOn(stays []gamelog.Stay, skipped map[string]int, lines int64) {
	for _, cause := range words.Keys(skipped) {
		progress("Skipped %d: %s.", skipped[cause], cause)
	}
	switch {
	case len(stays) == 0:
		progress("No player session (lines read: %d).", lines)
	case stays[0].Start.IsZero():
		progress("The log does not say when these were. Give --times FILE, or --date if its lines have a time of day.")
	}
}

// parsedSession is a stay as "berth logs parse -o json" prints it.
type parsedSession struct {
	ID          string       `json:"id"`
	Key         string       `json:"key"`
	Player      parsedPlayer `json:"player"`
	JoinedAs    string       `json:"joinedAs,omitempty"`
	StartTime   time.Time    `json:"startTime,omitzero"`
	EndTime     time.Time    `json:"endTime,omitzero"`
	Provisional bool         `json:"provisional"`
	State       string       `json:"state"`
	Reason      string       `json:"reason"`
	SourceLine  string       `json:"sourceLine"`
	Line        int64        `json:"line"`
}

type parsedPlayer struct {
	Name      string `json:"name"`
	ID        string `json:"id"`
	Namespace string `json:"namespace"`
	Address   string `json:"address"`
}

func printStaysAsJSON(stays []gamelog.Stay) error {
	array := make([]parsedSession, len(stays))
	for i, stay := range stays {
		array[i] = parsedSession{
			ID: stay.ID, Key: stay.Key, Player: parsedPlayer(stay.Player), JoinedAs: stay.JoinedAs,
			StartTime: stay.Start, EndTime: stay.End, Provisional: stay.Provisional, State: "active",
			Reason: stay.Reason, SourceLine: stay.Source.Text, Line: stay.Source.Position,
		}
		if stay.Over {
			array[i].State = "ended"
		}
	}
	return printIndented(array)
}

func printStays(stays []gamelog.Stay) error {
	if len(stays) == 0 {
		return nil
	}
	if stays[0].Provisional {
		progress("The template is shadowed, so these sessions are provisional.")
	}
	var rows [][]string
	for _, stay := range stays {
		var start, length string
		if !stay.Start.IsZero() {
			start = stay.Start.Format(time.DateTime)
			if stay.Over {
				length = stay.End.Sub(stay.Start).Round(time.Second).String()
			}
		}
		rows = append(rows, []string{
			strconv.FormatInt(stay.Source.Position, 10), stay.Player.Name, stay.JoinedAs, stay.Player.ID, stay.Player.Address,
			start, length, cmp.Or(stay.Reason, "still on"),
		})
	}
	return printTable([]string{"LINE", "NAME", "JOINED AS", "PLAYER ID", "ADDRESS", "START (UTC)", "LENGTH", "END"}, rows)
}
