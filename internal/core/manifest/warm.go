package manifest

import (
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/words"
)

// Warmth is a fleet's warm as it is written: a count, or a percentage.
type Warmth string

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Warmth) UnmarshalText(text []byte) error {
	*w = Warmth(text)
	return nil
}

// applyTo takes a percentage as scaling.idlePercent, with one idle server even when none is busy.
func (w Warmth) applyTo(spec *fleet.Spec, problems *fault.Problems) {
	digits, isShare := strings.CutSuffix(string(w), "%")
	count, countErr := strconv.ParseInt(digits, 10, 32)
	share, shareErr := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	switch {
	case !isShare && countErr == nil:
		spec.Warm = int(count)
	case !isShare || shareErr != nil:
		problems.Addf("warm", "must be a whole number or a percentage such as 20%%, not %s", words.Quote(string(w)))
	case !(share >= 0 && share <= 100):
		problems.Addf("warm", "must be between 0%% and 100%%")
	case spec.Scaling.IdlePercent != nil:
		problems.Addf("warm", "a percentage is short for scaling.idlePercent; set only one of them")
	case share == 0:
		spec.Scaling.IdlePercent = new(0.0)
	default:
		spec.Scaling.IdlePercent, spec.Warm = &share, max(0, min(1, spec.Max))
	}
}
