package metrics

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/world"
)

const (
	// tallyPatience is the most that a silent node delays a scrape.
	tallyPatience = time.Second
	// tallyPause keeps frequent scrapes from becoming work for the gateways.
	tallyPause = time.Second
)

// dropReasons bounds what a node may put into the label reason.
var dropReasons = []string{"allow", "answers", "deny", "descriptors", "flows", "flowsPerAddress", "queue", "records", "wakesPerHour"}

// relays holds what the gateways have relayed. They are asked at a scrape, and nothing of it is stored.
type relays struct {
	// gateways is keyed by world id.
	gateways            map[string]*gateway
	open                *prometheus.GaugeVec
	flows, bytes, drops *prometheus.CounterVec
	silent              prometheus.Gauge
}

// gateway is where a world is relayed, and what was last heard from there.
type gateway struct {
	node string
	last exchange.Traffic
	// inherited says that the world is older than these metrics, so its first tally is only where they count from.
	inherited bool
}

func (m *Metrics) newRelays() relays {
	return relays{
		gateways: map[string]*gateway{},
		open:     m.gauge("berth_relay_flows", "The flows that are open at a gateway.", "world"),
		flows:    m.counter("berth_relay_flows_opened_total", "The flows that a gateway has taken.", "world"),
		bytes:    m.counter("berth_relay_bytes_total", "The payload from clients (in) and to them (out).", "world", "direction"),
		drops:    m.counter("berth_relay_drops_total", "The flows and datagrams that met one of a gateway's lists or bounds.", "world", "reason"),
		silent: promauto.With(m.registry).NewGauge(prometheus.GaugeOpts{
			Name: "berth_gateways_silent", Help: "The nodes with worlds whose gateway gave no figures for this scrape.",
		}),
	}
}

func (r *relays) locate(w world.World) {
	if r.gateways[w.ID] == nil {
		r.gateways[w.ID] = &gateway{}
	}
	r.gateways[w.ID].node = w.Node
}

// tally brings the relays' series up to date.
func (m *Metrics) tally(ctx context.Context) {
	m.tallying.Lock()
	defer m.tallying.Unlock()
	if time.Since(m.talliedAt) < tallyPause {
		return
	}
	// The scrapes that wait behind this one use its answers.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tallyPatience)
	defer cancel()
	type answer struct {
		exchange.Outcome
		err error
	}
	answers := map[string]*answer{}
	m.mu.Lock()
	for _, g := range m.gateways {
		if g.node != "" && answers[g.node] == nil {
			answers[g.node] = &answer{}
		}
	}
	m.mu.Unlock()
	var asking sync.WaitGroup
	for node, a := range answers {
		asking.Go(func() { a.Outcome, a.err = m.hub.Order(ctx, node, exchange.Order{Verb: exchange.Tally}) })
	}
	asking.Wait()
	m.talliedAt = time.Now()

	m.mu.Lock()
	defer m.mu.Unlock()
	open := map[state.Pair]int{}
	for id, g := range m.gateways {
		w := m.worlds.byID[id]
		if a := answers[g.node]; a != nil && a.err == nil {
			m.addTraffic(w, g, a.Traffic[id])
		}
		// When in doubt, the players are still there.
		open[state.Pair{w.project, w.label}] += g.last.Open
	}
	for labels, count := range open {
		m.open.WithLabelValues(labels[:]...).Set(float64(count))
	}
	maps.DeleteFunc(answers, func(_ string, a *answer) bool { return a.err == nil })
	m.silent.Set(float64(len(answers)))
}

// addTraffic counts on from the last tally, so the counters outlast a gateway's death and a world's move.
func (r *relays) addTraffic(w *owner, g *gateway, now exchange.Traffic) {
	before := g.last
	if g.inherited && before.Run == "" {
		before = now
	} else if now.Run != before.Run || now.Flows < before.Flows {
		before = exchange.Traffic{}
	}
	g.last, g.inherited = now, false
	growth := func(from, to int64) float64 { return float64(max(to-from, 0)) }
	r.flows.WithLabelValues(w.project, w.label).Add(growth(before.Flows, now.Flows))
	r.bytes.WithLabelValues(w.project, w.label, "in").Add(growth(before.BytesIn, now.BytesIn))
	r.bytes.WithLabelValues(w.project, w.label, "out").Add(growth(before.BytesOut, now.BytesOut))
	for reason, count := range now.Refused {
		label := reason
		if !slices.Contains(dropReasons, reason) {
			label = overflow
		}
		r.drops.WithLabelValues(w.project, w.label, label).Add(growth(before.Refused[reason], count))
	}
}
