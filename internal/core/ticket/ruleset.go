package ticket

import "github.com/berth/berth/internal/core/record"

// RuleSet is a valid rule set under a name, for matchmakers to copy. Its text never changes.
type RuleSet struct {
	record.Header
	Name   string        `json:"name"`
	Text   string        `json:"text"`
	Labels record.Labels `json:"labels,omitzero"`
}

// Meta implements record.Record.
func (r RuleSet) Meta() record.Meta {
	return record.Meta{Header: r.Header, Kind: record.RuleSet, State: "active"}
}
