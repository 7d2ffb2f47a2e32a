package gateway

import (
	"testing"
	"time"
)

func TestOnlyDenseDatagramsAreGathered(t *testing.T) {
	for _, c := range []struct {
		what        string
		gap         time.Duration
		round, read int
		want        bool
	}{
		{"a few players", time.Millisecond, 1, 0, false},
		{"a hundred players", 200 * time.Microsecond, 1, 0, true},
		{"full rounds", 200 * time.Microsecond, fullRound, 0, false},
		{"beside a download", 200 * time.Microsecond, 1, chunkBytes, false},
		{"streams alone", 10 * time.Microsecond, 0, 100, false},
		{"a burst now and then", time.Second, fullRound - 1, 0, false},
	} {
		var m moderator
		gathered := false
		for i := range 2000 {
			m.inRound += c.round
			m.sawStream(c.read)
			gathered = m.endRound(time.Unix(1e9, 0).Add(time.Duration(i)*c.gap)) || gathered
		}
		equal(t, c.what, gathered, c.want)
	}
}
