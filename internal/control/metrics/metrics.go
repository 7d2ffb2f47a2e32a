// Package metrics serves Prometheus metrics. They follow the engine's commits, so a scrape
// never takes the engine's lock, and is answered while the store hangs.
package metrics

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/notify"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/exchange"
)

// Path is where the metrics are served.
const Path = "/metrics"

// Orderer reaches the nodes.
type Orderer interface {
	Order(ctx context.Context, node string, order exchange.Order) (exchange.Outcome, error)
}

// Metrics is the engine.GroupObserver that keeps the series of one engine.
type Metrics struct {
	registry *prometheus.Registry
	// vectors holds all that have the label project.
	vectors []*prometheus.MetricVec
	hub     Orderer
	// tallying is held while the gateways are asked, and guards talliedAt.
	tallying  sync.Mutex
	talliedAt time.Time

	// mu guards the census and the relays. It is never held while waiting.
	mu sync.Mutex
	census
	relays
	installation
	notifications *prometheus.CounterVec
}

// New returns metrics for e, which has yet to load them as an observer.
func New(e *engine.Engine, hub Orderer) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), hub: hub}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.census, m.relays, m.installation = m.newCensus(), m.newRelays(), newInstallation(promauto.With(m.registry), e)
	m.notifications = m.counter("berth_notifications_total", "Attempts to deliver a notification, and notifications that were dropped.", "result")
	return m
}

func (m *Metrics) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	v := promauto.With(m.registry).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, append([]string{"project"}, labels...))
	m.vectors = append(m.vectors, v.MetricVec)
	return v
}

func (m *Metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	v := promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"project"}, labels...))
	m.vectors = append(m.vectors, v.MetricVec)
	return v
}

// waitBuckets reach from a thaw or a warm server to a long search, in seconds.
var waitBuckets = []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600}

func (m *Metrics) waits(name, help, label string) *prometheus.HistogramVec {
	v := promauto.With(m.registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: waitBuckets}, []string{"project", label})
	m.vectors = append(m.vectors, v.MetricVec)
	return v
}

// drop deletes every series that has these labels.
func (m *Metrics) drop(labels prometheus.Labels) {
	for _, v := range m.vectors {
		v.DeletePartialMatch(labels)
	}
}

// Notified is a notify.Courier's Count.
func (m *Metrics) Notified(project string, result notify.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.projects[project] {
		m.notifications.WithLabelValues(project, string(result)).Inc()
	}
}

// ServeHTTP answers an authenticated scrape. The default project sees the whole installation, and any other only itself.
func (m *Metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.tally(r.Context())
	project := auth.Caller(r.Context()).Project
	promhttp.HandlerFor(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return m.gather(project) }), promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

func (m *Metrics) gather(project string) ([]*dto.MetricFamily, error) {
	families, err := m.registry.Gather()
	if project == access.DefaultProject {
		return families, err
	}
	own := func(label *dto.LabelPair) bool { return label.GetName() == "project" && label.GetValue() == project }
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool {
		family.Metric = slices.DeleteFunc(family.Metric, func(series *dto.Metric) bool { return !slices.ContainsFunc(series.GetLabel(), own) })
		return len(family.Metric) == 0
	}), err
}
