package demo

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/words"
)

// Summary is what happened in one run.
type Summary struct {
	// Matches counts, by region, the sessions in which a player took a seat.
	Matches                  map[string]int
	Seated, Backfills, Wakes int
	// FirstMatch is the time from the launch until the first seat was taken.
	FirstMatch time.Duration
	// Waits are those of the players who found the world asleep.
	Waits waits
}

type waits struct {
	count        int
	sum, longest time.Duration
}

func (w *waits) add(wait time.Duration) {
	w.count, w.sum, w.longest = w.count+1, w.sum+wait, max(w.longest, wait)
}

// Played is the number of matches.
func (s Summary) Played() (total int) {
	for _, count := range s.Matches {
		total += count
	}
	return total
}

// Lines is the summary as a table.
func (s Summary) Lines() (lines []string) {
	row := func(label, value string) { lines = append(lines, fmt.Sprintf("%-17s%s", label, value)) }
	var regions []string
	for _, region := range words.Keys(s.Matches) {
		regions = append(regions, fmt.Sprintf("%d in %s", s.Matches[region], region))
	}
	if s.Played() == 0 {
		row("Matches played", "0")
	} else {
		row("Matches played", fmt.Sprintf("%d (%s)", s.Played(), strings.Join(regions, ", ")))
		row("First match", fmt.Sprintf("%.2f s after launch", s.FirstMatch.Seconds()))
	}
	row("Players seated", strconv.Itoa(s.Seated))
	row("Backfills", strconv.Itoa(s.Backfills))
	if hasWorld {
		row("World wakes", strconv.Itoa(s.Wakes))
	}
	switch w := s.Waits; {
	case w.count == 1:
		row("Wait for a wake", milliseconds(w.longest))
	case w.count > 1:
		row("Wait for a wake", fmt.Sprintf("%s on average, %s at most", milliseconds(w.sum/time.Duration(w.count)), milliseconds(w.longest)))
	}
	return lines
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
