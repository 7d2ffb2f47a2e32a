package game

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/words"
)

// Duration is a length of time that is written with its unit, such as 90s, 1h30m or 7d.
type Duration time.Duration

const longestDuration = 365 * 24 * time.Hour

// Or returns d, or fallback when d is not set.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if d == 0 {
		return fallback
	}
	return time.Duration(d)
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// ParseDuration is time.ParseDuration that also takes whole days, spaces and capitals.
func ParseDuration(text string) (time.Duration, error) {
	written := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if days, err := strconv.ParseUint(strings.TrimSuffix(written, "d"), 10, 16); err == nil && strings.HasSuffix(written, "d") {
		written = fmt.Sprintf("%dh", 24*days)
	}
	parsed, err := time.ParseDuration(written)
	if err != nil {
		return 0, fmt.Errorf("%s is not a duration; write a number with its unit, such as 500ms, 30s, 5m, 2h or 7d", words.Quote(text))
	}
	return parsed, nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	if err != nil {
		return err
	}
	if parsed <= 0 || parsed > longestDuration {
		return fmt.Errorf("%s must be above zero and at most 8760h; leave the field out for its default", words.Quote(string(text)))
	}
	*d = Duration(parsed)
	return nil
}

// Size is a number of bytes that is written with its unit, such as 512MiB.
type Size int64

var (
	sizePattern = regexp.MustCompile(`^(\d{1,15}(?:\.\d{1,6})?) *([a-z]*)$`)
	sizeUnits   = map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9,
		"ki": 1 << 10, "kib": 1 << 10, "mi": 1 << 20, "mib": 1 << 20, "gi": 1 << 30, "gib": 1 << 30,
	}
)

func (s Size) String() string {
	for shift, unit := range []string{"GiB", "MiB", "KiB"} {
		if factor := Size(1) << (30 - 10*shift); s != 0 && s%factor == 0 {
			return strconv.FormatInt(int64(s/factor), 10) + unit
		}
	}
	return strconv.FormatInt(int64(s), 10)
}

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	const largest = 1 << 44
	if parts := sizePattern.FindStringSubmatch(strings.ToLower(string(text))); parts != nil {
		number, err := strconv.ParseFloat(parts[1], 64)
		if bytes := number * sizeUnits[parts[2]]; err == nil && bytes >= 1 && bytes <= largest {
			*s = Size(bytes)
			return nil
		}
	}
	return fmt.Errorf("%s is not a size; write a number with its unit, such as 512MiB or 2GiB", words.Quote(string(text)))
}
