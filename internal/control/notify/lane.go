package notify

import (
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/core/notice"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/link"
)

const (
	// A round posts up to maxFresh of the first lookAhead notices in line, and up to maxRetries that were set aside.
	maxFresh, lookAhead, maxRetries = 16, 128, 4
	// maxStrikes is how often a notice may find the target unavailable while others get through.
	maxStrikes = 3
	// reportEvery is the least time between two log lines about a target's losses, or its refusals.
	reportEvery = time.Minute
)

// A lane delivers one target's notices in rounds, and ends when it has none.
type lane struct {
	courier *Courier
	key     state.Pair
	log     *slog.Logger
	arrived link.Bell

	// These need the courier's mu.
	backlog
	// overflowed and expired count the losses since lossesLoggedAt.
	overflowed, expired             int
	lossesLoggedAt, refusalLoggedAt time.Time
}

func newLane(c *Courier, key state.Pair) *lane {
	var host string // a path or a query may hold a secret
	if u, err := url.Parse(key[1]); err == nil {
		host = u.Host
	}
	return &lane{courier: c, key: key, log: slog.With("project", key[0], "target", host), arrived: link.NewBell()}
}

// push needs the courier's mu.
func (l *lane) push(n notice.Notice) {
	l.add(&parcel{Notice: n})
	for l.count() > l.courier.policy.MaxNotices || l.bytes > l.courier.policy.MaxBytes {
		l.courier.spend(l.evict().ID)
		l.overflowed++
		l.courier.Count(n.Project, Overflowed)
	}
	l.arrived.Ring()
}

func (l *lane) run() {
	c := l.courier
	var pause time.Duration // zero while the target is available
	for round := l.next(); round != nil; round = l.next() {
		var posts sync.WaitGroup
		for _, p := range round[1:] {
			posts.Go(func() { p.err = c.post(p.Notice) })
		}
		round[0].err = c.post(round[0].Notice)
		posts.Wait()

		outage := l.settle(round)
		switch {
		case c.ctx.Err() != nil:
		case outage != nil:
			if pause == 0 {
				l.log.Warn("a notification target is unavailable; its events wait", "error", outage)
			}
			pause = min(max(2*pause, c.policy.FirstPause), c.policy.LastPause)
			c.pause(pause, nil)
		case pause > 0 && round[0].err == nil:
			l.log.Info("a notification target is available again")
			pause = 0
		}
	}
}

// next waits for the notices to post together. It returns nil once the lane is retired.
func (l *lane) next() []*parcel {
	c := l.courier
	for {
		c.mu.Lock()
		if l.count() == 0 || c.ctx.Err() != nil {
			l.logLosses(0)
			delete(c.lanes, l.key)
			c.mu.Unlock()
			return nil
		}
		l.logLosses(reportEvery)
		first := slices.Clone(l.line[:min(len(l.line), lookAhead)])
		retries, wait := l.due(time.Now(), maxRetries)
		c.mu.Unlock()

		if round := append(independent(first, maxFresh), retries...); len(round) > 0 {
			return round
		}
		c.pause(wait, l.arrived)
	}
}

// settle takes in the results of a round. It returns an error if the target seems to be unavailable.
func (l *lane) settle(round []*parcel) (outage error) {
	c, now := l.courier, time.Now()
	if !slices.ContainsFunc(round, func(p *parcel) bool { return p.err == nil || isRefusal(p.err) }) && round[0].pause == 0 {
		outage = round[0].err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	tooOld := func(p *parcel) bool {
		return min(now.Sub(p.CreatedAt), now.Sub(c.started)) >= c.policy.MaxAge
	}
	for _, p := range round {
		if p.err == nil {
			c.Count(p.Project, Delivered)
		} else {
			c.Count(p.Project, Failed)
		}
		if p.err != nil && outage == nil {
			p.strikes++
		}
		keepsItsPlace := p.err != nil && !isRefusal(p.err) && p.pause == 0 && p.strikes < maxStrikes
		switch {
		case keepsItsPlace || !l.remove(p): // an overflow may have taken it meanwhile
		case p.err == nil:
			c.spend(p.ID)
		case tooOld(p):
			c.spend(p.ID)
			l.expired++
			c.Count(p.Project, Expired)
		default:
			p.pause = min(max(2*p.pause, c.policy.FirstPause), c.policy.LastRetryPause)
			p.retryAt = now.Add(p.pause)
			l.add(p)
			l.logRefusal(p)
		}
	}
	for outage != nil && len(l.line) > 0 && tooOld(l.line[0]) {
		c.spend(l.line[0].ID)
		l.remove(l.line[0])
		l.expired++
		c.Count(l.key[0], Expired)
	}
	return outage
}

func (l *lane) logRefusal(p *parcel) {
	if time.Since(l.refusalLoggedAt) >= reportEvery {
		l.log.Warn("a notification target did not take an event; later ones pass it", "event", p.EventID(), "error", p.err)
		l.refusalLoggedAt = time.Now()
	}
}

func (l *lane) logLosses(atMostEvery time.Duration) {
	if l.overflowed+l.expired > 0 && time.Since(l.lossesLoggedAt) >= atMostEvery {
		l.log.Error("notifications were dropped", "backlogFull", l.overflowed, "tooOld", l.expired)
		l.overflowed, l.expired, l.lossesLoggedAt = 0, 0, time.Now()
	}
}
