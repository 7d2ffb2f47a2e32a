// Package notify tells operators' own HTTP servers of matchmaking and placement events, in GameLift's form.
// Announce stores each event in the commit that causes it, and a Courier delivers what is stored.
package notify

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/notice"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/gamelift"
)

// A source is a matchmaker or a queue, as its events need it.
type source struct {
	notice.Target
	project  string
	resource gamelift.Resource
	name     string
}

// A step is a change to a ticket, match or placement whose source has a target.
type step struct {
	state.Change
	from source
}

// A herald replays the steps of one commit.
type herald struct {
	tx state.Tx
	// deleted holds the records that the commit deletes. It is filled when one is first missed.
	deleted map[string]record.Record
	// past holds the changed records as they are at the step that is being replayed.
	past map[string]record.Record
	// decided holds the matches whose acceptance has been reported as over.
	decided map[string]bool
	// outcome is the end of a match's tickets, while more of them may follow.
	outcome *outcome
}

// Announce adds a notice for each event in the changes of tx. It runs once for a commit, after all else.
func Announce(tx state.Tx) {
	h := herald{tx: tx}
	var steps []step
	for _, change := range tx.Changes() {
		if from := h.sourceOf(change.New); from.URL != "" {
			steps = append(steps, step{change, from})
		}
	}
	if len(steps) == 0 {
		return
	}
	h.past, h.decided = map[string]record.Record{}, map[string]bool{}
	for _, s := range slices.Backward(steps) {
		h.past[s.New.Meta().ID] = s.Old
	}
	for _, s := range steps {
		h.past[s.New.Meta().ID] = s.New
		switch after := s.New.(type) {
		case ticket.Ticket:
			before, _ := s.Old.(ticket.Ticket)
			h.ticketChanged(s.from, before, after)
		case ticket.Match:
			before, _ := s.Old.(ticket.Match)
			h.matchChanged(s.from, before, after)
		case session.Placement:
			if before, _ := s.Old.(session.Placement); !before.Ended() {
				h.placementEnded(s.from, after)
			}
		}
	}
	h.tellOutcome()
}

// sourceOf returns the zero source for a record that can cause no event.
func (h *herald) sourceOf(r record.Record) source {
	var matchmakerID string
	switch r := r.(type) {
	case ticket.Ticket:
		matchmakerID = r.MatchmakerID
	case ticket.Match:
		matchmakerID = r.MatchmakerID
	case session.Placement:
		if r.Route != nil && r.Ended() {
			q := lastOf(h, h.tx.Queues, r.Route.QueueID)
			return source{q.Spec.Notify, q.Project, gamelift.Queue, q.Name}
		}
	}
	if matchmakerID == "" {
		return source{}
	}
	m := lastOf(h, h.tx.Matchmakers, matchmakerID)
	return source{m.Spec.Notify, m.Project, gamelift.Configuration, m.Name}
}

// lastOf returns a record, even if this commit deletes it.
func lastOf[T record.Record](h *herald, table *state.Table[T], id string) T {
	r, ok := table.Get(id)
	if ok {
		return r
	}
	if h.deleted == nil {
		h.deleted = map[string]record.Record{}
		for _, change := range h.tx.Changes() {
			if change.New == nil {
				h.deleted[change.Old.Meta().ID] = change.Old
			}
		}
	}
	r, _ = h.deleted[id].(T)
	return r
}

// asOfNow returns a ticket or a match as it is at the step that is being replayed.
func asOfNow[T record.Record](h *herald, table *state.Table[T], id string) (T, bool) {
	if r, changed := h.past[id]; changed {
		typed, ok := r.(T)
		return typed, ok
	}
	return table.Get(id)
}

// envelope is EventBridge's.
type envelope struct {
	Version    string   `json:"version"`
	ID         string   `json:"id"`
	DetailType string   `json:"detail-type"`
	Source     string   `json:"source"`
	Account    string   `json:"account"`
	Time       string   `json:"time"`
	Region     string   `json:"region"`
	Resources  []string `json:"resources"`
	Detail     any      `json:"detail"`
}

func (h *herald) put(from source, detailType string, detail any, subjects []string) {
	n := notice.Notice{Header: h.tx.Header(h.tx.NewID(notice.IDPrefix), from.project), URL: from.URL, Subjects: subjects}
	body, err := json.Marshal(envelope{
		Version: "0", ID: n.EventID(), DetailType: detailType, Source: "aws.gamelift", Account: gamelift.Account,
		Time: stamp(h.tx.Now), Region: session.HomeRegion, Resources: []string{from.resource.ARN(from.name)}, Detail: detail,
	})
	if err != nil {
		panic(err) // a detail holds only strings, whole numbers and booleans
	}
	n.Body = string(body)
	h.tx.Notices.Put(n)
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
