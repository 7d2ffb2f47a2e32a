package access

import "github.com/berth/berth/internal/core/record"

// The outcomes of a call that are no error code.
const (
	Succeeded = "ok"
	// Abandoned says that the call broke off before its answer. An order to a node may have been carried out all the same.
	Abandoned = "abandoned"
)

// AuditEntry is one call by an operator. It ends as it is made, so it lives in the store alone.
type AuditEntry struct {
	record.Header
	Token     string `json:"token"`
	TokenName string `json:"tokenName,omitempty"`
	API       string `json:"api"`
	Call      string `json:"call"`
	// Target holds the fields of the request that name something.
	Target  map[string]string `json:"target,omitempty"`
	Outcome string            `json:"outcome"`
	// Changed holds the first of the records that the call wrote, as "kind/name", and ChangedCount counts them all.
	Changed      []string `json:"changed,omitempty"`
	ChangedCount int      `json:"changedCount,omitempty"`
	// Omitted counts the token's refused calls, since its entry before, that have none of their own.
	Omitted int `json:"omitted,omitempty"`
}

// Meta implements record.Record. An entry is listed under its token.
func (e AuditEntry) Meta() record.Meta {
	return record.Meta{Header: e.Header, Kind: record.Audit, State: e.Outcome, Parent: e.Token}
}
