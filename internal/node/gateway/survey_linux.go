package gateway

import (
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/presence"
)

// maxEndedFlows bounds the ended flows in a world's survey.
const maxEndedFlows = 256

// endedFlow is a player's flow that log lines may yet have to be linked to.
type endedFlow struct {
	Record   presence.Flow `json:"record"`
	Answered bool          `json:"answered,omitempty"`
	// Until is when it is forgotten. It is zero until an agent has connected.
	Until time.Time `json:"until,omitzero"`
}

func (f *flow) record() presence.Flow {
	record := f.Record
	if !f.route.SuppressAddresses {
		record.ClientAddress, record.ClientIP = f.Client.String(), f.Client.Addr().String()
	}
	if !f.ended() {
		record.Reason, record.BytesIn, record.BytesOut = "", 0, 0
	}
	return record
}

// tell passes the flow's state to the agent, unless it is one too many of those that a flood can make.
func (f *flow) tell() {
	w, r := f.route, f.route.relay
	switch {
	case f.Told:
	case f.Record.Query:
		f.Told = w.QueryRecords.take(queryRecords, r.now)
	default:
		f.Told = f.answered() || w.UnansweredRecords.take(unansweredRecords, r.now)
	}
	if !f.Told {
		return
	}
	if loser := r.routes[r.journal.tell(f.record(), f.minor())]; loser != nil {
		loser.Refused[refusedByRecordRate]++
	}
	if !r.alerted {
		r.alerted = true
		r.news.Ring()
	}
}

func (w *route) remember(f *flow) {
	w.LastTraffic = moment.Later(w.LastTraffic, f.twoWay())
	if len(w.Ended) == maxEndedFlows {
		spare := slices.IndexFunc(w.Ended, func(e endedFlow) bool { return !e.Answered })
		if spare < 0 && !f.answered() {
			return
		}
		spare = max(spare, 0)
		w.Ended = slices.Delete(w.Ended, spare, spare+1)
	}
	ended := endedFlow{Record: f.record(), Answered: f.answered()}
	if w.relay.attended {
		ended.Until = w.relay.now.Add(memory)
	}
	w.Ended = append(w.Ended, ended)
}

// attend prepares what a new agent has to hear.
func (r *relay) attend() {
	r.attended, r.alerted = true, r.journal.unconfirmed.Len() > 0
	clear(r.wakes)
	for _, w := range r.routes {
		if w.Gate.State == Asleep && w.demanding > 0 {
			r.wakes[w.World] = true
		}
		for i := range w.Ended {
			if w.Ended[i].Until.IsZero() {
				w.Ended[i].Until = r.now.Add(memory)
			}
		}
	}
	r.news.Ring()
}

func (w *route) survey() Survey {
	now := w.relay.now
	w.anchor(now)
	survey := Survey{At: now, LastTraffic: w.LastTraffic, Refused: maps.Clone(w.Refused)}
	if w.DoubtUntil.After(now) {
		survey.LiveUntil = w.DoubtUntil
	}
	w.Ended = slices.DeleteFunc(w.Ended, func(e endedFlow) bool { return e.Until.Before(now) })
	for _, ended := range w.Ended {
		if w.SuppressAddresses {
			ended.Record.ClientAddress, ended.Record.ClientIP = "", ""
		}
		survey.Flows = append(survey.Flows, ended.Record)
	}
	for _, f := range w.flows() {
		if f.Record.Query {
			continue
		}
		survey.Flows = append(survey.Flows, f.record())
		survey.LastTraffic, survey.LiveUntil = moment.Later(survey.LastTraffic, f.twoWay()), moment.Later(survey.LiveUntil, f.liveUntil())
	}
	survey.LastTraffic, survey.LiveUntil = moment.Past(survey.LastTraffic, now), moment.Anchor(survey.LiveUntil, now)
	return survey
}

// anchor makes the route's times comparable with those of the agent, which has only the wall clock in common with the gateway.
func (w *route) anchor(now time.Time) {
	w.LastArrival, w.LastTraffic = moment.Past(w.LastArrival, now), moment.Past(w.LastTraffic, now)
}

func (w *route) hush(since time.Time) bool {
	now := w.relay.now
	if w.anchor(now); w.DoubtUntil.After(now) || w.LastArrival.After(since) || w.LastTraffic.After(since) {
		return false
	}
	for _, f := range w.flows() {
		if until := moment.Anchor(f.liveUntil(), now); !f.Record.Query && (until.After(now) || until.After(since.Add(w.Window))) {
			return false
		}
	}
	gate := w.Gate
	gate.State = Asleep
	w.setGate(gate)
	return true
}
