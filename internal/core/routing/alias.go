// Package routing defines aliases and queues, which choose the fleet that a request goes to.
package routing

import (
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/words"
)

const maxMessage = 4 * 1024

// AliasSpec is the body of an Alias manifest. docs/reference/manifests.md explains each field.
type AliasSpec struct {
	record.Labels
	Fleet   string `json:"fleet,omitempty"`
	Message string `json:"message,omitempty"`
}

// Validate lists what is wrong with the alias, whatever its fleet is.
func (s AliasSpec) Validate() fault.Problems {
	problems := s.Labels.Validate()
	if (s.Fleet == "") == (s.Message == "") {
		problems.Addf("fleet", "an alias has either a fleet, or a message with which it refuses every request")
	}
	problems.Check("message", words.CheckSize("the message", s.Message, maxMessage))
	return problems
}

// Alias is a name that can be moved from one fleet to another.
type Alias struct {
	record.Header
	Name      string    `json:"name"`
	Spec      AliasSpec `json:"spec"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// Meta implements record.Record.
func (a Alias) Meta() record.Meta {
	return record.Meta{Header: a.Header, Kind: record.Alias, State: "active"}
}
