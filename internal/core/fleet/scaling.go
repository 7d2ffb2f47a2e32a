package fleet

import (
	"math"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

const maxBlock = 1000

// Scaling sizes a fleet by all its servers in a region, where Spec.Warm counts the idle ones alone.
type Scaling struct {
	// IdlePercent is the share of a region's servers that is kept idle. Policy is a name for that.
	IdlePercent *float64 `json:"idlePercent,omitempty"`
	Policy      string   `json:"policy,omitempty"`
	// Block is how many servers are counted as one in Regions. Zero means one.
	Block   int             `json:"block,omitempty"`
	Regions map[string]Size `json:"regions,omitempty"`
}

// Size is a number of blocks in one region. It is Desired unless IdlePercent moves it between Min and Max.
type Size struct {
	Min     int `json:"min,omitempty"`
	Desired int `json:"desired,omitempty"`
	Max     int `json:"max"`
	// Paused keeps IdlePercent from moving it.
	Paused bool `json:"paused,omitempty"`
}

// IsSet reports whether anything but Spec.Warm sizes the fleet.
func (s Scaling) IsSet() bool { return s.IdlePercent != nil || len(s.Regions) > 0 }

// BlockSize is the number of servers in a block.
func (s Scaling) BlockSize() int { return max(s.Block, 1) }

// Blocks is the number of blocks that holds so many servers.
func (s Scaling) Blocks(servers int) int { return (servers + s.BlockSize() - 1) / s.BlockSize() }

// Wanted returns how many idle servers a region should have beside its busy ones, and the most of both that it may have.
func (s Spec) Wanted(region string, busy int) (idle, most int) {
	scaling := s.Scaling
	size, sized := scaling.Regions[region]
	blocks := size.Desired
	switch follows := scaling.IdlePercent != nil && !size.Paused; {
	case !sized && !follows:
		return s.Warm, s.Max
	case !follows:
		size.Max = size.Desired
	default:
		// The small allowance keeps 9 busy servers at 10% from becoming 10.000000000000002.
		total := math.Ceil(float64(busy)/max(1-*scaling.IdlePercent/100, 1.0/maxServers) - 1e-9)
		blocks = scaling.Blocks(max(int(min(total, maxServers)), busy+s.Warm))
		if !sized {
			size.Max = scaling.Blocks(s.Max)
		}
		blocks = min(max(blocks, size.Min), size.Max)
	}
	return max(blocks*scaling.BlockSize()-busy, 0), size.Max * scaling.BlockSize()
}

func (s Spec) validateScaling(problems *fault.Problems) {
	scaling := s.Scaling
	if p := scaling.IdlePercent; p != nil && !(*p >= 0 && *p <= 100) {
		problems.Addf("scaling.idlePercent", "must be between 0 and 100")
	}
	problems.Check("scaling.policy", words.CheckLine("the name", scaling.Policy, 4*1024))
	if scaling.Block < 0 || scaling.Block > maxBlock {
		problems.Addf("scaling.block", "must be between 1 and %d", maxBlock)
	}
	problems.CheckCount("scaling.regions", len(scaling.Regions), MaxRegions)
	for _, region := range words.Keys(scaling.Regions) {
		field, size := "scaling.regions."+region, scaling.Regions[region]
		problems.Check(field, words.CheckName("the region", region))
		switch {
		case !(Fleet{Spec: s}).Serves(region):
			problems.Addf(field, "is not among the fleet's regions")
		case size.Min < 0 || size.Min > size.Desired || size.Desired > size.Max:
			problems.Addf(field, "needs 0 <= min <= desired <= max, not %d, %d and %d", size.Min, size.Desired, size.Max)
		case size.Max*scaling.BlockSize() > maxServers:
			problems.Addf(field, "would allow more than %d servers", maxServers)
		}
	}
}
