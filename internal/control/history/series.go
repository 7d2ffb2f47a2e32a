package history

import "time"

// Steps is the number of steps in every period.
const Steps = 60

// Periods are the lengths of time that can be read, shortest first.
var Periods = [...]time.Duration{5 * time.Minute, time.Hour, 24 * time.Hour}

// Waits sums up some waits.
type Waits struct {
	Count        int
	Sum, Longest time.Duration
}

// Plus returns the sum of both.
func (w Waits) Plus(other Waits) Waits {
	return Waits{w.Count + other.Count, w.Sum + other.Sum, max(w.Longest, other.Longest)}
}

// Mean is zero if there are none.
func (w Waits) Mean() time.Duration { return w.Sum / time.Duration(max(w.Count, 1)) }

func oneWait(wait time.Duration) Waits { return Waits{1, max(wait, 0), max(wait, 0)} }

// Step is what happened in a sixtieth of a period.
type Step struct {
	// Players is the most that were on at once.
	Players int
	// Unplaced counts the placements that failed or timed out.
	Unplaced                   int
	Placements, Tickets, Wakes Waits
}

// Plus returns what happened in two places during one step.
func (s Step) Plus(other Step) Step {
	return Step{s.Players + other.Players, s.Unplaced + other.Unplaced, s.Placements.Plus(other.Placements), s.Tickets.Plus(other.Tickets), s.Wakes.Plus(other.Wakes)}
}

// ring holds one period. Step number n, counted from the Unix epoch, lies at n % Steps.
type ring struct {
	steps  [Steps]Step
	latest int64
}

// series is the past of one project in one region.
type series struct {
	players int
	rings   [len(Periods)]ring
}

// advance begins the steps up to now, with the players who are on. While a clock that was set back catches up, the latest step goes on.
func (s *series) advance(now time.Time) {
	for i, period := range Periods {
		r, due := &s.rings[i], now.UnixNano()/int64(period/Steps)
		for r.latest = max(r.latest, due-Steps); r.latest < due; {
			r.latest++
			r.steps[r.latest%Steps] = Step{Players: s.players}
		}
	}
}

// add counts an event, or the present players, into the latest steps.
func (s *series) add(event Step) {
	for i := range s.rings {
		step := &s.rings[i].steps[s.rings[i].latest%Steps]
		*step = step.Plus(event)
		step.Players = max(step.Players, s.players)
	}
}

// read returns a period's steps, oldest first.
func (s *series) read(period int) (steps [Steps]Step) {
	r := &s.rings[period]
	for i := range steps {
		steps[i] = r.steps[(r.latest+1+int64(i))%Steps]
	}
	return steps
}
