// Package notice defines the events that are posted to an operator's own address.
package notice

import (
	"cmp"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxURL  = 300
	maxData = 4 * 256
)

// A user name or password would show wherever the target does.
var urlPattern = regexp.MustCompile(`^https?://(?:[a-zA-Z0-9._-]+|\[([0-9a-fA-F:.]+)\])(?::(\d+))?(?:[/?](?:[!"$&-~]|%[0-9a-fA-F]{2})*)?$`)

func isURL(text string) bool {
	if len(text) > maxURL {
		return false
	}
	parts := urlPattern.FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	address, _ := netip.ParseAddr(cmp.Or(parts[1], "::1"))
	port, err := strconv.ParseUint(cmp.Or(parts[2], "80"), 10, 16)
	return address.Is6() && err == nil && port > 0
}

// Target is where the events of a matchmaker or a queue go.
type Target struct {
	URL string `json:"url,omitempty"`
	// Data is repeated in every event.
	Data string `json:"data,omitempty"`
}

// Validate lists what is wrong with the target, which a document has as field.
func (t Target) Validate(field string) (problems fault.Problems) {
	if t.URL != "" && !isURL(t.URL) {
		problems.Addf(field+".url", "%s must be an http or https URL of at most %d characters, without a user name", words.Quote(t.URL), maxURL)
	}
	problems.Check(field+".data", words.CheckSize("the data", t.Data, maxData))
	return problems
}

// IDPrefix starts the id of every notice.
const IDPrefix = "notice"

// Notice is an event that has yet to be delivered.
type Notice struct {
	record.Header
	URL  string `json:"url"`
	Body string `json:"body"`
	// Subjects names the tickets and players that it is about. Notices that share one are delivered in order.
	Subjects []string `json:"subjects,omitempty"`
}

// EventID is what the receiver knows the event by, on every attempt: a bare UUID, as on AWS.
func (n Notice) EventID() string { return strings.TrimPrefix(n.ID, IDPrefix+"-") }

// Meta implements record.Record.
func (n Notice) Meta() record.Meta {
	return record.Meta{Header: n.Header, Kind: record.Notice, State: "pending"}
}
