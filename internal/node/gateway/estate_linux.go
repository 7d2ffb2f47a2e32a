package gateway

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/core/moment"
)

// descriptorsPerMessage is below the kernel's limit of 253.
const descriptorsPerMessage = 200

// estate is all that a gateway leaves to its successor, which may be a later build. It never reaches the disk.
type estate struct {
	Run     string   `json:"run"`
	Command []string `json:"command"`
	Env     []string `json:"env"`
	// Lock and Agents are descriptors.
	Lock    int         `json:"lock"`
	Agents  int         `json:"agents"`
	Worlds  []worldPart `json:"worlds"`
	Records []*entry    `json:"records"`
}

type worldPart struct {
	Route *route `json:"route"`
	// Flows holds those of each of the route's listeners.
	Flows [][]*flow `json:"flows"`
}

// descriptors lists the places that hold one, in the order in which they travel.
func (e *estate) descriptors() []*int { return append(e.sockets(), &e.Lock, &e.Agents) }

func (e *estate) sockets() (all []*int) {
	for _, part := range e.Worlds {
		for i, l := range part.Route.Listeners {
			all = append(all, &l.Socket)
			for _, f := range part.Flows[i] {
				all = append(all, &f.Front, &f.Back)
			}
		}
	}
	return slices.DeleteFunc(all, func(fd *int) bool { return *fd == noSocket })
}

func (e *estate) send(pair *net.UnixConn) error {
	content, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if _, err = (&net.Buffers{binary.BigEndian.AppendUint64(nil, uint64(len(content))), content}).WriteTo(pair); err != nil {
		return err
	}
	for places := range slices.Chunk(e.descriptors(), descriptorsPerMessage) {
		fds := make([]int, len(places))
		for i, place := range places {
			fds[i] = *place
		}
		if _, _, err = pair.WriteMsgUnix([]byte{0}, unix.UnixRights(fds...), nil); err != nil {
			return err
		}
	}
	return nil
}

func receiveEstate(pair *net.UnixConn) (*estate, error) {
	var length int64
	if err := binary.Read(pair, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(pair, length))
	e := &estate{}
	if err = errors.Join(err, json.Unmarshal(content, e)); err != nil {
		return nil, err
	}
	control := make([]byte, unix.CmsgSpace(4*253))
	for places := e.descriptors(); len(places) > 0; {
		_, size, flags, _, err := pair.ReadMsgUnix(make([]byte, 1), control)
		if err != nil {
			return nil, err
		}
		var fds []int
		if messages, err := unix.ParseSocketControlMessage(control[:size]); err == nil && len(messages) == 1 {
			fds, _ = unix.ParseUnixRights(&messages[0]) // there are none then
		}
		if flags&unix.MSG_CTRUNC != 0 || len(fds) == 0 || len(fds) > len(places) {
			return nil, errors.New("the sockets did not all arrive; the limit on open files may be too low")
		}
		for _, fd := range fds {
			*places[0], places = fd, places[1:]
		}
	}
	return e, nil
}

func (r *relay) bequeath(e *estate) {
	e.Run, e.Records = r.run, r.journal.all()
	for _, w := range r.routes {
		part := worldPart{Route: w, Flows: make([][]*flow, len(w.Listeners))}
		w.anchorAll(r.now)
		for _, f := range w.flows() {
			f.anchor(r.now)
			i := slices.Index(w.Listeners, f.listener)
			part.Flows[i] = append(part.Flows[i], f)
		}
		e.Worlds = append(e.Worlds, part)
	}
}

// inherit takes in an estate without reading or writing any of its sockets.
func (r *relay) inherit(e *estate) (err error) {
	r.run, r.now = e.Run, time.Now()
	r.journal.restore(e.Records)
	watch := func(fd int, w watcher) {
		if fd != noSocket && err == nil {
			err = r.poller.watch(fd, w)
		}
	}
	for _, part := range e.Worlds {
		w := part.Route
		r.routes[w.World], w.relay = w, r
		if w.lists, err = parseLists(w.Policy); err != nil {
			return err
		}
		w.anchorAll(r.now)
		for i, l := range w.Listeners {
			l.route = w
			watch(l.Socket, l)
			for _, f := range part.Flows[i] {
				f.anchor(r.now)
				l.enlist(f)
				if w.queued = w.queued.plus(loadOf(f.Queue...)); f.Demanding {
					w.demanding++
				}
				watch(f.Front, f)
				watch(f.Back, f)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// anchorAll is for both sides of a handover, since only a time's wall clock reading travels:
// the one brings that up to date, and the other adds a monotonic one.
func (w *route) anchorAll(now time.Time) {
	w.anchor(now)
	ahead := []*time.Time{&w.DoubtUntil, &w.Wakes.FullAt, &w.Answers.FullAt, &w.QueryRecords.FullAt, &w.UnansweredRecords.FullAt}
	for i := range w.Ended {
		ahead = append(ahead, &w.Ended[i].Until)
	}
	for i := range w.Sources.Resting {
		ahead = append(ahead, &w.Sources.Resting[i].Until)
	}
	for _, t := range ahead {
		*t = moment.Anchor(*t, now)
	}
}

// anchor is anchorAll for a flow.
func (f *flow) anchor(now time.Time) {
	for _, t := range []*time.Time{&f.Heard, &f.FromClient, &f.FromGame, &f.SplicedAt, &f.HeldSince} {
		*t = moment.Past(*t, now)
	}
}

// resume goes on where the earlier gateway paused.
func (r *relay) resume() {
	r.now = time.Now()
	for _, w := range r.routes {
		for _, f := range w.flows() {
			f.settle()
		}
	}
}
