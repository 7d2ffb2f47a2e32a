package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"github.com/anishathalye/porcupine"

	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

// replica is one of several controls, with the operator's client from its own env file.
type replica struct {
	*testrig.Role
	*client.Client
	env map[string]string
}

func (r rig) replica(name string, args ...string) replica {
	role := r.NamedControl(name, args...)
	env := must(envfile.Read(r.Path(name, envfile.Name)))
	c := must(client.New(client.Config{URL: env[envfile.URL], Token: env[envfile.Token], CAFile: env[envfile.CAFile]}))
	r.t.Cleanup(c.Close)
	return replica{role, c, env}
}

// persist repeats a call at any of the replicas, for as long as it gets an error that says so.
func persist[T any](replicas []replica, call func(*client.Client) (T, error)) (result T, err error) {
	testrig.Within(testrig.Patience, func() bool {
		result, err = call(replicas[rand.IntN(len(replicas))].Client)
		return err == nil || connect.CodeOf(err) != connect.CodeUnavailable
	})
	return result, err
}

// seatStep is a call on one session. Its outcome is whether a reservation got its seat, or the number of taken seats.
type seatStep struct{ verb, player string }

func seatModel(seats int) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return 0 },
		Step: func(state, input, outcome any) (bool, any) {
			switch taken := state.(int); input.(seatStep).verb {
			case "count":
				return outcome == taken, taken
			case "remove":
				return taken > 0, taken - 1
			default:
				if taken == seats {
					return outcome == false, taken
				}
				return outcome == true, taken + 1
			}
		},
	}
}

// seatLoad has players come and go in one session, and places further sessions, until it is stopped.
type seatLoad struct {
	r        rig
	replicas []replica
	session  string
	began    time.Time
	stopped  atomic.Bool
	workers  sync.WaitGroup

	mu      sync.Mutex
	history []porcupine.Operation
	// seats and placements were acknowledged. written is when the latest reservation was asked for that got its seat.
	seats, placements []string
	written           time.Duration
}

func (r rig) startSeatLoad(session string, replicas ...replica) *seatLoad {
	l := &seatLoad{r: r, replicas: replicas, session: session, began: time.Now()}
	r.t.Cleanup(l.stop)
	for worker := range 7 {
		l.workers.Go(func() {
			for i := 0; !l.stopped.Load(); i++ {
				step := l.visit
				if worker == 0 {
					step = l.place
				}
				if err := step(fmt.Sprint(worker, "-", i)); err != nil {
					r.t.Errorf("an error that is not retryable: %v", err)
					return
				}
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	return l
}

func (l *seatLoad) stop() {
	l.stopped.Store(true)
	l.workers.Wait()
}

func (l *seatLoad) note(step seatStep, call time.Duration, outcome any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.history = append(l.history, porcupine.Operation{Input: step, Call: int64(call), Output: outcome, Return: int64(time.Since(l.began))})
}

func (l *seatLoad) visit(player string) error {
	ctx, call := context.Background(), time.Since(l.began)
	request := reservation(l.session, player)
	request.Key = player
	reserved, err := persist(l.replicas, func(c *client.Client) (*berthv1.ReserveSeatsResponse, error) { return c.ReserveSeats(ctx, request) })
	if err != nil && client.Reason(err) != "session_full" {
		return err
	}
	l.note(seatStep{"reserve", player}, call, err == nil)
	if err == nil {
		l.mu.Lock()
		l.seats, l.written = append(l.seats, reserved.Seats[0].Id), max(l.written, call)
		l.mu.Unlock()
	}

	call = time.Since(l.began)
	read, err := persist(l.replicas, func(c *client.Client) (*berthv1.GetSessionResponse, error) {
		return c.GetSession(ctx, &berthv1.GetSessionRequest{Id: l.session})
	})
	if l.note(seatStep{"count", player}, call, int(read.GetSession().GetTakenSeats())); err != nil || len(reserved.GetSeats()) == 0 {
		return err
	}

	call = time.Since(l.began)
	_, err = persist(l.replicas, func(c *client.Client) (*berthv1.RemoveSeatResponse, error) {
		return c.RemoveSeat(ctx, &berthv1.RemoveSeatRequest{Id: reserved.Seats[0].Id})
	})
	l.note(seatStep{"remove", player}, call, nil)
	return err
}

func (l *seatLoad) place(key string) error {
	placed, err := persist(l.replicas, func(c *client.Client) (*berthv1.CreatePlacementResponse, error) {
		return c.CreatePlacement(context.Background(), &berthv1.CreatePlacementRequest{Fleet: "brief", Key: key, Wait: true})
	})
	if placed.GetPlacement().GetState() != "fulfilled" {
		return fmt.Errorf("%v: %w", placed, err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.placements = append(l.placements, placed.Placement.Id)
	return nil
}

// awaitProgress waits until seats and sessions that are asked for from now on have been given.
func (l *seatLoad) awaitProgress() {
	l.r.t.Helper()
	l.mu.Lock()
	now, seats, placements := time.Since(l.began), len(l.seats), len(l.placements)
	l.mu.Unlock()
	await(l.r.t, "the load goes on", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.r.t.Failed() || l.written > now && len(l.seats) > seats+20 && len(l.placements) > placements+1
	})
}

// loadManifest has a fleet whose seats wait, and one whose sessions end by themselves.
var loadManifest = arena{sdk: "berth", fleet: "seats: 3\nseatTimeout: 1h\njoinTimeout: 1h"}.manifest() + `---
{kind: Game, name: brief, command: [$GAME, -sdk=berth, "-port={{port.game}}", -match-time=50ms], ports: {game: tcp}, ready: {sdk: berth}}
---
{kind: Fleet, name: brief, game: brief, warm: 2, max: 4}
`

func listAll[M interface{ GetId() string }](page func(*berthv1.Page) ([]M, string)) (ids []string) {
	for next := (&berthv1.Page{Size: 1000}); ; {
		var found []M
		found, next.Token = page(next)
		for _, m := range found {
			ids = append(ids, m.GetId())
		}
		if next.Token == "" {
			return ids
		}
	}
}

func (l *seatLoad) stored(c *client.Client) (seats, placements []string) {
	ctx := context.Background()
	seats = listAll(func(page *berthv1.Page) ([]*berthv1.Seat, string) {
		list := must(c.ListSeats(ctx, &berthv1.ListSeatsRequest{Session: l.session, Page: page}))
		return list.Seats, list.NextPageToken
	})
	return seats, listAll(func(page *berthv1.Page) ([]*berthv1.Placement, string) {
		list := must(c.ListPlacements(ctx, &berthv1.ListPlacementsRequest{Fleet: "brief", Page: page}))
		return list.Placements, list.NextPageToken
	})
}
