package gateway

import (
	"maps"

	"github.com/berth/berth/internal/core/exchange"
)

// totals sums flows. A route keeps those of its ended flows, so a packet costs nothing more.
type totals struct {
	Flows    int64 `json:"flows"`
	BytesIn  int64 `json:"bytesIn"`
	BytesOut int64 `json:"bytesOut"`
}

func (t *totals) add(f *flow) {
	t.Flows++
	t.BytesIn += f.Record.BytesIn
	t.BytesOut += f.Record.BytesOut
}

func (r *relay) tally() map[string]exchange.Traffic {
	traffic := make(map[string]exchange.Traffic, len(r.routes))
	for id, w := range r.routes {
		sum := w.Past
		for _, f := range w.flows() {
			sum.add(f)
		}
		traffic[id] = exchange.Traffic{Run: r.run, Open: w.count(), Flows: sum.Flows, BytesIn: sum.BytesIn, BytesOut: sum.BytesOut, Refused: maps.Clone(w.Refused)}
	}
	return traffic
}
