package presence

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/gamelog"
	"github.com/berth/berth/internal/core/record"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var noon = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)

func ago(minutes int) time.Time { return noon.Add(-time.Duration(minutes) * time.Minute) }

func TestFindLink(t *testing.T) {
	flows := []Flow{
		{ID: "gone", SourceIP: "127.1.0.1", Start: ago(30), End: ago(20)},
		{ID: "old", SourceIP: "127.1.0.2", ClientIP: "203.0.113.7", Start: ago(10)},
		{ID: "first", SourceIP: "127.1.0.3", ClientIP: "203.0.113.8", Start: ago(2)},
		{ID: "second", SourceIP: "127.1.0.3", ClientIP: "203.0.113.8", Start: ago(1)},
		{ID: "query", SourceIP: "127.1.0.4", Start: ago(1), Query: true},
		{ID: "later", SourceIP: "127.1.0.5", Start: ago(-1)},
	}
	for _, c := range []struct {
		what, address string
		addressing    Addressing
		others        []Link
		want          string
	}{
		{"an own address links at any age", "127.1.0.2", OwnSource, nil, "old"},
		{"a shared one only within the window", "127.1.0.2", SharedSource, nil, "unconfirmed"},
		{"the latest of two", "127.1.0.3", SharedSource, nil, "second"},
		{"a flow carries one player", "127.1.0.3", SharedSource, []Link{{Connection: "second"}}, "first"},
		{"a real address", "203.0.113.8", ClientAddress, nil, "second"},
		{"a real address that the game cannot know", "203.0.113.8", OwnSource, nil, "unconfirmed"},
		{"a flow that had ended", "127.1.0.1", OwnSource, nil, "unconfirmed"},
		{"a query", "127.1.0.4", OwnSource, nil, "unconfirmed"},
		{"a flow that came later", "127.1.0.5", OwnSource, nil, "unconfirmed"},
		{"no address, and a flow to spare", "", OwnSource, []Link{{}, {}}, ""},
		{"no address, and more players than flows", "", OwnSource, []Link{{}, {}, {Connection: "old"}}, "unconfirmed"},
	} {
		link := FindLink(gamelog.Stay{Start: noon, Player: gamelog.Player{Address: c.address}}, flows, c.addressing, c.others)
		if link.Unconfirmed {
			link.Connection += "unconfirmed"
		}
		if link.Connection != c.want {
			t.Errorf("%s: got %q, want %q", c.what, link.Connection, c.want)
		}
	}
	for link, want := range map[Link]bool{{SourceIP: "127.1.0.2"}: true, {SourceIP: "127.1.0.1"}: false, {SourceIP: "127.1.0.4"}: false, {}: true, {Unconfirmed: true}: false} {
		if link.Holds(flows) != want {
			t.Errorf("%+v holds: want %t", link, want)
		}
	}
}

func TestUsageAddsUpHoweverThePeriodIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const days = 3 * 24 * 60
		minute := rapid.IntRange(0, days)
		var sessions []PlayerSession
		var want time.Duration
		for range rapid.IntRange(0, 10).Draw(t, "sessions") {
			a, b := minute.Draw(t, "a"), minute.Draw(t, "b")
			p := PlayerSession{Header: record.Header{CreatedAt: ago(max(a, b)), EndedAt: ago(min(a, b))}, Host: Host{World: "w"}}
			p.Stay.Provisional, p.Link.Unconfirmed = rapid.Bool().Draw(t, "provisional"), rapid.Bool().Draw(t, "unconfirmed")
			if !p.Stay.Provisional && !p.Link.Unconfirmed {
				want += p.EndedAt.Sub(p.CreatedAt)
			}
			if min(a, b) == 0 {
				p.EndedAt = time.Time{}
			}
			sessions = append(sessions, p)
		}
		cut := ago(minute.Draw(t, "cut"))
		var got time.Duration
		for _, usage := range []*Usage{NewUsage(ago(days), cut), NewUsage(cut, noon)} {
			for _, p := range sessions {
				usage.AddPlayerSession(p)
			}
			for _, row := range usage.Rows() {
				if got += row.PlayerTime; row.PlayerTime > day*time.Duration(len(sessions)) {
					t.Fatalf("%s has %s", row.Day, row.PlayerTime)
				}
			}
		}
		if got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestUsageSplitsAtMidnightAndCountsOnlyPlayersWaits(t *testing.T) {
	usage, host := NewUsage(ago(48*60), noon), Host{World: "w"}
	usage.AddSpan(Span{Header: record.Header{CreatedAt: ago(13 * 60)}, Host: host})
	for _, flow := range []Flow{{ServerWasAsleep: true, Wait: 2}, {ServerWasAsleep: true, Wait: 1}, {ServerWasAsleep: true, Wait: 9, Query: true}, {Wait: 9}} {
		usage.AddConnection(Connection{Header: record.Header{CreatedAt: ago(1)}, Host: host, Flow: flow})
	}
	var got []string
	for _, row := range usage.Rows() {
		got = append(got, fmt.Sprint(row.Day.Day(), row.Awake, row.Wakes, row.Waits))
	}
	if want := []string{"24 1h0m0s 1 []", "25 12h0m0s 0 [1ns 2ns]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
