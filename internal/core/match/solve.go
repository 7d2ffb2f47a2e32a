package match

import "math"

// solve searches the candidates for the largest match, and reports whether it has ruled out a larger one.
func (s *search) solve() (exhausted bool) {
	if s.fill(s.inOrder()); s.keepIfValid() && s.bestPlayers >= s.ceiling {
		return true
	}
	if s.thorough {
		return s.solveThoroughly()
	}
	if s.fewChoices() && s.exhaust(quickVisits) {
		return true
	}
	for attempt := 0; attempt < quickAttempts && s.bestPlayers == 0; attempt++ {
		s.attempt(attempt, s.quickSteps())
	}
	s.improve()
	return s.bestPlayers >= s.ceiling
}

const (
	quickAttempts = 2
	quickVisits   = 200
)

func (s *search) quickSteps() int { return 24 + 8*min(s.room, len(s.candidates)) }

// fewChoices reports whether trying all sets of candidates has a chance of ending.
func (s *search) fewChoices() bool { return len(s.candidates) <= 16 || s.room-s.pinned <= 2 }

// solveThoroughly gives part of the lane's work to trying all matches, and the rest to ever longer repairs.
func (s *search) solveThoroughly() (exhausted bool) {
	end := s.deadline
	if s.deadline = s.work + (end-s.work)/4; s.fewChoices() {
		s.deadline = s.work + (end-s.work)*2/3
	}
	exhausted = s.exhaust(math.MaxInt)
	if s.deadline = end; exhausted {
		return true
	}
	for attempt := 0; s.inTime() && s.bestPlayers == 0; attempt++ {
		s.attempt(attempt, (2+attempt)*s.quickSteps())
	}
	s.improve()
	return s.bestPlayers >= s.ceiling
}

func (s *search) inTime() bool { return s.work < s.deadline }
