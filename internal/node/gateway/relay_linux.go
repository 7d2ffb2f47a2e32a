package gateway

import (
	"container/heap"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/link"
)

// spareDescriptors are kept from flows, so that a flood cannot shut out the agent or a successor.
const spareDescriptors = 32

// relay is the loop that owns every route, flow and record. Other goroutines reach them through do.
type relay struct {
	run     string
	key     sourceKey
	replies *replyStore
	// news rings when there are wakes or records for the agent.
	news link.Bell

	poller    poller
	moderator moderator
	// doorbell is an eventfd that rings for jobs.
	doorbell int
	jobs     chan func()
	doing    sync.Mutex
	stopped  bool
	// now is the time of the current round.
	now time.Time

	routes  map[string]*route
	timers  timers
	journal journal
	wakes   map[string]bool
	// attended says that an agent is connected, and alerted that it has been told of the unconfirmed records.
	attended, alerted bool
	// resting listeners have failed to accept, and are watched again at restUntil.
	resting   []*listener
	restUntil time.Time
	// Flows get only descriptors below descriptorLimit.
	descriptorLimit int
	answered        addressBuckets
	in              *inbox
	out             *outbox
	chunk           []byte
}

func newRelay(dir string) (r *relay, err error) {
	r = &relay{
		run: uuid.NewString(), key: loadSourceKey(dir), news: link.NewBell(), jobs: make(chan func(), 1), now: time.Now(),
		routes: map[string]*route{}, wakes: map[string]bool{}, in: newInbox(), out: newOutbox(), chunk: make([]byte, chunkBytes),
	}
	r.answered.seed = maphash.MakeSeed()
	// Go has raised the limit as far as it may.
	var limit unix.Rlimit
	if err = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return nil, fmt.Errorf("read the limit on descriptors: %w", err)
	}
	r.descriptorLimit = int(min(limit.Cur, 1<<30)) - spareDescriptors
	if err = r.poller.open(); err != nil {
		return nil, err
	}
	if r.doorbell, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		return nil, fmt.Errorf("create an eventfd: %w", err)
	}
	return r, r.poller.watch(r.doorbell, nil)
}

// do runs job in the loop, between two rounds, and waits for it. Once a job has set stopped, it does nothing.
func (r *relay) do(job func()) {
	r.doing.Lock()
	defer r.doing.Unlock()
	if r.stopped {
		return
	}
	done := make(chan struct{})
	r.jobs <- func() {
		defer close(done)
		job()
	}
	_, _ = unix.Write(r.doorbell, binary.NativeEndian.AppendUint64(nil, 1)) // the counter cannot overflow
	<-done
}

func (r *relay) loop() {
	for !r.stopped {
		events := r.poller.wait(r.now, r.nextDue())
		r.now = time.Now()
		rung, traffic := false, false
		for _, event := range events {
			if w := r.poller.watchers[event.Fd]; w != nil {
				w.ready(int(event.Fd), event.Events)
			}
			rung = rung || int(event.Fd) == r.doorbell
			traffic = traffic || int(event.Fd) != r.doorbell && int(event.Fd) != r.poller.alarm.fd
		}
		r.out.flush()
		r.expire()
		if traffic {
			r.poller.sawTraffic(r.now)
		}
		if rung {
			_, _ = unix.Read(r.doorbell, r.chunk[:8]) // it has rung
			r.now = time.Now()
			job := <-r.jobs
			job()
		}
		if r.moderator.endRound(r.now) {
			gather()
		}
	}
}

func (r *relay) nextDue() time.Time {
	if len(r.timers) > 0 && (len(r.resting) == 0 || r.timers[0].due.Before(r.restUntil)) {
		return r.timers[0].due
	}
	return r.restUntil
}

func (r *relay) expire() {
	for len(r.timers) > 0 && !r.timers[0].due.After(r.now) {
		f := r.timers[0]
		if due, reason := f.deadline(); due.After(r.now) {
			f.due = due
			heap.Fix(&r.timers, 0)
		} else {
			f.end(reason)
		}
	}
	if len(r.resting) > 0 && !r.restUntil.After(r.now) {
		for _, l := range r.resting {
			r.poller.change(l.Socket, readable)
		}
		r.resting, r.restUntil = nil, time.Time{}
	}
}

// timers is a heap of all open flows by due. Traffic does not touch it: a flow that falls due early is put back.
type timers []*flow

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].due.Before(t[j].due) }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].timer, t[j].timer = i, j
}

func (t *timers) Push(f any) {
	f.(*flow).timer = len(*t)
	*t = append(*t, f.(*flow))
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	f := (*t)[last]
	(*t)[last], *t = nil, (*t)[:last]
	return f
}
