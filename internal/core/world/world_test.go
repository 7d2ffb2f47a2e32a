package world_test

import (
	"flag"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/world"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var now = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)

func TestAWorldSleepsExactlyWhenNothingHoldsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seconds := func(name string, least int) time.Duration {
			return time.Duration(rapid.IntRange(least, 200).Draw(t, name)) * time.Second
		}
		after, minAwake := seconds("after", 1), seconds("minAwake", 1)
		sleep := world.Sleep{After: game.Duration(after), MinAwake: game.Duration(minAwake)}
		o := world.Occupancy{
			AwakeSince: now.Add(-seconds("awake", 0)), LastActivity: now.Add(-seconds("idle", 0)),
			LiveUntil: now.Add(seconds("live", -200)), Players: rapid.IntRange(0, 1).Draw(t, "players"),
		}
		held := o.Occupied(now) || now.Sub(o.AwakeSince) < minAwake || now.Sub(o.LastActivity) < after
		due := sleep.Due(o, now)
		if due.After(now) != held {
			t.Fatalf("held is %t, but it is due after %s", held, due.Sub(now))
		}
		// Everybody may leave right now, so it has to look again by the time that would allow it to sleep.
		if due.Sub(now) > max(after, minAwake) {
			t.Fatalf("it looks again only after %s", due.Sub(now))
		}
	})
}

func TestAWakeWithoutAPlayerLastsAMinuteAtMost(t *testing.T) {
	for after, want := range map[time.Duration]time.Duration{10 * time.Minute: time.Minute, 5 * time.Second: 5 * time.Second} {
		if got := (world.Sleep{After: game.Duration(after)}).Due(world.Occupancy{AwakeSince: now}, now).Sub(now); got != want {
			t.Errorf("with after %s it is due in %s, want %s", after, got, want)
		}
	}
}

func TestRestartDelayDoublesUpToFiveMinutes(t *testing.T) {
	for failures, want := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 9: 256 * time.Second, 10: 5 * time.Minute, 1 << 20: 5 * time.Minute} {
		if got := world.RestartDelay(failures); got != want {
			t.Errorf("after %d failures: %s, want %s", failures, got, want)
		}
	}
}

func TestTimesFromAClockThatWasSteppedDelayNoSleep(t *testing.T) {
	now := time.Unix(1e9, 0)
	sleep, ahead := world.Sleep{After: game.Duration(time.Minute)}, now.Add(time.Hour)
	if due := sleep.Due(world.Occupancy{AwakeSince: ahead, LastActivity: ahead, LiveUntil: ahead}, now); due.Sub(now) != time.Minute {
		t.Errorf("it is due in %s", due.Sub(now))
	}
}
