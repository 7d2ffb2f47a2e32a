package metrics

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/core/state"
)

// nodePause is how often the nodes are counted. Their silence is no change that a commit would show.
const nodePause = 200 * time.Millisecond

// installation holds the series that belong to no project.
type installation struct {
	nodes                         *prometheus.GaugeVec
	nodesCountedAt                time.Time
	commitTime, operations, sizes prometheus.Histogram
	failures                      prometheus.Counter
}

func newInstallation(factory promauto.Factory, e *engine.Engine) installation {
	for i, source := range []string{"nodes", "clients"} {
		factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "berth_store_queue_length", Help: "The operations that wait for the next commit.", ConstLabels: prometheus.Labels{"source": source},
		}, func() float64 {
			var queued [2]int
			queued[0], queued[1] = e.Queued()
			return float64(queued[i])
		})
	}
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	return installation{
		nodes:      factory.NewGaugeVec(prometheus.GaugeOpts{Name: "berth_nodes", Help: "The nodes in each state."}, []string{"region", "state"}),
		commitTime: histogram("berth_store_commit_seconds", "The time that a commit took, also one that failed.", prometheus.ExponentialBuckets(.00025, 2, 16)),
		operations: histogram("berth_store_commit_operations", "The operations that shared a commit.", prometheus.ExponentialBuckets(1, 2, 10)),
		sizes:      histogram("berth_store_commit_writes", "The writes of records in a commit.", prometheus.ExponentialBuckets(1, 4, 8)),
		failures:   factory.NewCounter(prometheus.CounterOpts{Name: "berth_store_commit_failures_total", Help: "The commits that failed."}),
	}
}

// Grouped implements engine.GroupObserver.
func (m *Metrics) Grouped(s *state.State, group engine.Group) {
	if group.Writes > 0 {
		m.commitTime.Observe(group.CommitTime.Seconds())
		m.operations.Observe(float64(group.Operations))
		m.sizes.Observe(float64(group.Writes))
	}
	if group.Failed && group.Writes > 0 {
		m.failures.Inc()
	}
	if now := time.Now(); now.Sub(m.nodesCountedAt) >= nodePause {
		m.nodesCountedAt = now
		m.countNodes(s, now)
	}
}

func (m *Metrics) countNodes(s *state.State, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := map[state.Pair]int{}
	for node := range s.Nodes.All() {
		condition := node.Meta().State
		if !s.IsHeard(node.ID, now) {
			condition = "unknown"
		}
		counts[state.Pair{m.regions.label(node.Offer.Region), condition}]++
	}
	regions := []string{overflow}
	if len(m.regions) < maxRegions {
		regions = nil
	}
	for _, region := range slices.AppendSeq(regions, maps.Keys(m.regions)) {
		for _, condition := range []string{"ready", "draining", "unknown"} {
			m.nodes.WithLabelValues(region, condition).Set(float64(counts[state.Pair{region, condition}]))
		}
	}
}
