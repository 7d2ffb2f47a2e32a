package control

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/control/gamelift"
	"github.com/berth/berth/internal/control/store/postgres"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/rpc"
)

const (
	campaignEvery = 200 * time.Millisecond
	// maxHeld calls wait for up to holdTime while there is no leader, which is longer than a failover takes.
	holdTime = postgres.Lease + 2*time.Second
	maxHeld  = 4096
)

var (
	errNoLeader      = fault.Unavailable.Errorf("this replica of control reaches no leader, or not the database; try again, and see its log if that lasts")
	errLeaderChanged = fault.Unavailable.Errorf("another replica of control has taken the lead; try again")
)

// replica is one of the controls on a PostgreSQL database. It leads when it can, and otherwise passes each call on to the one that does.
type replica struct {
	installation
	db        *postgres.Database
	forwarder *forwarder
	held      chan struct{}

	mu    sync.Mutex
	route *route
	// changed is closed and replaced with the route.
	changed chan struct{}
}

// route is where calls go during one term.
type route struct {
	postgres.Leader
	// own and lease are set if this replica leads.
	own   *term
	lease *postgres.Term
	// lasting ends the calls that are open when the term does.
	lasting context.Context
	end     context.CancelCauseFunc
	// unreachable is set while the leader renews its lease, but does not answer at its URL.
	unreachable atomic.Bool
}

func (r *replica) current() (*route, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.route, r.changed
}

// switchTo takes nil for no leader.
func (r *replica) switchTo(next *route, why error) {
	if next != nil {
		next.lasting, next.end = context.WithCancelCause(context.Background())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.route != nil {
		r.route.end(why)
	}
	close(r.changed)
	r.route, r.changed = next, make(chan struct{})
}

// run campaigns until ctx ends. The others reach this replica at url.
func (r *replica) run(ctx context.Context, url string) {
	var check leaderCheck
	for failing := false; ctx.Err() == nil; link.Pause(ctx, campaignEvery) {
		lease, leader, err := r.db.Campaign(ctx, url)
		known, _ := r.current()
		switch {
		case lease != nil:
			err = r.lead(ctx, lease, leader)
		case err != nil:
			// The leader that is known may still reach the database.
		case leader.URL == "" || leader.URL == url:
			// That may be a former run of this replica, whose lease has yet to end.
			r.switchTo(nil, errNoLeader)
		case known == nil || known.Leader != leader:
			slog.Info("following the leader", "url", leader.URL, "term", leader.Term)
			r.switchTo(&route{Leader: leader}, errLeaderChanged)
		}
		if err == nil && lease == nil {
			check.look(ctx, r, leader, url)
		}
		if err != nil && !failing && ctx.Err() == nil {
			slog.Error("this replica cannot lead; running games are not affected", "error", err)
		}
		failing = err != nil
	}
}

// leaderCheck finds a wrong --advertise before a caller does.
type leaderCheck struct {
	leader postgres.Leader
	due    time.Time
	failed bool
}

// look asks the leader now and then.
func (c *leaderCheck) look(ctx context.Context, r *replica, leader postgres.Leader, own string) {
	if leader != c.leader {
		*c = leaderCheck{leader: leader, due: time.Now().Add(postgres.Lease + time.Second)}
	}
	if leader.URL == "" || time.Now().Before(c.due) {
		return
	}
	err := errors.New("this replica has the same one")
	if leader.URL != own {
		err = r.forwarder.ping(ctx, leader.URL)
	}
	// Two failures in a row, a lease apart, are no death.
	if route, _ := r.current(); route != nil {
		route.unreachable.Store(err != nil && c.failed)
	}
	if err != nil && c.failed && ctx.Err() == nil {
		slog.Error("the leader is alive, but cannot be reached at its --advertise", "url", leader.URL, "error", err)
	}
	c.failed, c.due = err != nil, time.Now().Add(postgres.Lease+time.Second)
}

// lead returns when the term is over.
func (r *replica) lead(ctx context.Context, lease *postgres.Term, self postgres.Leader) error {
	r.switchTo(nil, errLeaderChanged)
	own, err := r.begin(ctx, lease, lease.Files())
	if err != nil {
		return err
	}
	slog.Info("leading", "term", self.Term)
	r.switchTo(&route{Leader: self, own: own, lease: lease}, nil)
	select {
	case <-ctx.Done():
	case <-lease.Context().Done():
		slog.Warn("no longer leading", "term", self.Term, "cause", context.Cause(lease.Context()))
	}
	r.switchTo(nil, errNoLeader)
	return own.end()
}

// await calls try with each route until it reports true, for up to holdTime.
func (r *replica) await(ctx context.Context, try func(*route) bool) error {
	var deadline <-chan time.Time
	for {
		route, changed := r.current()
		// The look at the lease is what keeps a leader that was paused from answering out of its old memory.
		if route != nil && (route.lease == nil || route.lease.Holds() == nil) && try(route) {
			return nil
		}
		if deadline == nil {
			select {
			case r.held <- struct{}{}:
				defer func() { <-r.held }()
			default:
				return errNoLeader
			}
			deadline = time.After(holdTime)
		}
		select {
		case <-changed:
		case <-time.After(time.Second):
		case <-deadline:
			return errNoLeader
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// handler serves the main listener, or the public one.
func (r *replica) handler(public bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		forwarded := request.Header.Get(forwardedHeader)
		public := public || forwarded == forwardedPublic
		err := r.await(request.Context(), func(route *route) bool {
			ctx, cancel := context.WithCancelCause(request.Context())
			defer cancel(nil)
			defer context.AfterFunc(route.lasting, func() { cancel(context.Cause(route.lasting)) })()
			switch request := request.WithContext(ctx); {
			case route.own == nil:
				// A call is passed on only once, so that two replicas that each take the other for the leader make no loop.
				return forwarded == "" && r.forwarder.forward(w, request, route.URL, public)
			case public:
				route.own.public.ServeHTTP(w, request)
			case request.URL.Path == credentialsPath:
				r.serveCredentials(w, request, route.own)
			default:
				route.own.main.ServeHTTP(w, request)
			}
			return true
		})
		if err != nil {
			refuse(w, request, err)
		}
	})
}

// refuse answers in the words of whichever API was called.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	if !gamelift.Refuse(w, r, err) {
		rpc.Refuse(w, r, err)
	}
}
