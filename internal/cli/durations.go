package cli

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/core/game"
)

// durationValue is a flag that reads durations as manifests do, days included.
type durationValue time.Duration

func durationFlag(flags *pflag.FlagSet, target *time.Duration, name string, initial time.Duration, usage string) {
	*target = initial
	flags.Var((*durationValue)(target), name, usage)
}

func (d *durationValue) Set(text string) error {
	parsed, err := game.ParseDuration(text)
	*d = durationValue(parsed)
	return err
}

func (d *durationValue) Type() string { return "duration" }

// String gives zero in the form for which help shows no default.
func (d *durationValue) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}
