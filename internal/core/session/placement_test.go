package session_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/berth/berth/internal/core/session"
)

func TestRegionsAreRankedByMeanLatency(t *testing.T) {
	latencies := []session.Latency{
		{Player: "a", Region: "eu", Millis: 10}, {Player: "a", Region: "us", Millis: 70}, {Player: "a", Region: "asia", Millis: 1}, {Player: "a", Region: "moon", Millis: 60},
		{Player: "b", Region: "eu", Millis: 120}, {Player: "b", Region: "us", Millis: 70}, {Player: "b", Region: "moon", Millis: 80},
	}
	for limit, want := range map[float64][]string{0: {"eu", "moon", "us"}, 100: {"moon", "us"}, 70: {"us"}, 5: {}} {
		if got := session.RankRegions(latencies, limit); !slices.Equal(got, want) {
			t.Errorf("within %g ms: got %v, want %v", limit, got, want)
		}
	}
}

func TestASessionIDPassesTheGameLiftSDKsChecks(t *testing.T) {
	const uuid = "01a2acc7-2441-71f0-a1fe-1edb2425034d"
	id := session.FullID("fleet-"+uuid, "gsess-"+uuid)
	shape := regexp.MustCompile(`^arn:aws:gamelift:[a-z]{2}-[a-z]+-\d::gamesession/fleet-[a-z0-9-]+/[a-z0-9-]+$`)
	if !shape.MatchString(id) || len(id) > 256 || session.ShortID(id) != "gsess-"+uuid {
		t.Errorf("got %s", id)
	}
}
