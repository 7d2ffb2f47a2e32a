package record

import (
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

// These limits are GameLift's. It counts characters, which have up to four bytes.
const (
	maxLabel    = 4 * 1024
	maxTags     = 200
	maxTagKey   = 4 * 128
	maxTagValue = 4 * 256
)

// Labels are what an operator notes on a resource. No decision depends on them.
type Labels struct {
	// Title is a name for people, which need not be unique.
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Tags        map[string]string `json:"tags,omitempty"`
}

// Validate lists what is outside the limits.
func (l Labels) Validate() (problems fault.Problems) {
	problems.Check("title", words.CheckLine("the title", l.Title, maxLabel))
	problems.Check("description", words.CheckSize("the description", l.Description, maxLabel))
	problems.Check("tags", words.CheckMap("tags", l.Tags, maxTags, maxTagKey, maxTagValue))
	return problems
}
