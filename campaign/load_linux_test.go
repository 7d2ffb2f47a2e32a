package campaign

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

// startLoad repeats each story until the result is called, which waits for those under way.
func (s *site) startLoad(seed uint64, pause time.Duration) (stop func()) {
	loading, finish := context.WithCancel(s.ctx)
	waiting, giveUp := context.WithCancel(s.ctx)
	var tellers sync.WaitGroup
	for i, story := range []func(context.Context, *rand.Rand){
		s.match("berth"), s.match("berth"), s.match("gamelift"), s.duel, s.visit("freeze"), s.visit("stop"),
	} {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		tellers.Go(func() {
			for ; loading.Err() == nil; time.Sleep(time.Duration(random.Int64N(int64(2 * pause)))) {
				story(waiting, random)
			}
		})
	}
	tellers.Go(func() { s.waitInVain(waiting) })
	return func() {
		finish()
		defer time.AfterFunc(s.patience, giveUp).Stop()
		tellers.Wait()
	}
}

// insist repeats a call until Berth has answered it, as a backend with a key does. It returns Berth's refusal, if any.
func insist[R any](ctx context.Context, s *site, what string, call func() (R, error)) (R, error) {
	for last := error(nil); ; {
		reply, err := call()
		if err == nil || client.Reason(err) != "" && connect.CodeOf(err) != connect.CodeUnavailable {
			return reply, err
		}
		if ctx.Err() != nil {
			s.violate(endless, "%s has not ended: %v", what, cmp.Or(last, err))
			return reply, err
		}
		last = err
		time.Sleep(20 * time.Millisecond)
	}
}

// player is a connection to a game. Whether the game answers is no promise of Berth's.
type player struct {
	net.Conn
	lines *bufio.Reader
}

func join(host string, ports map[string]int32) (p player, ok bool) {
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, fmt.Sprint(ports["game"])), time.Second)
	return player{conn, bufio.NewReader(conn)}, err == nil
}

func (p player) ask(words ...any) (answer string, ok bool) {
	_ = p.SetDeadline(time.Now().Add(4 * time.Second))
	fmt.Fprintln(p, words...)
	answer, err := p.lines.ReadString('\n')
	if err != nil {
		_ = p.Close() // a late answer would be taken for the next
	}
	return strings.TrimSpace(answer), err == nil && !strings.HasPrefix(answer, "error")
}

func (s *site) place(ctx context.Context, request *berthv1.CreatePlacementRequest) *berthv1.Placement {
	request.Key, request.Wait = s.name(), true
	response, err := insist(ctx, s, "placement "+request.Key, func() (*berthv1.CreatePlacementResponse, error) { return s.backend.CreatePlacement(ctx, request) })
	if err != nil {
		s.count("refusals: " + client.Reason(err))
		return nil
	}
	s.promisePlacement(request, response.Placement)
	return response.Placement
}

func (s *site) reserve(ctx context.Context, session string) *berthv1.Seat {
	request := &berthv1.ReserveSeatsRequest{Session: session, Key: s.name(), Players: []*berthv1.Player{{Id: s.name()}}}
	response, err := insist(ctx, s, "a reservation", func() (*berthv1.ReserveSeatsResponse, error) { return s.backend.ReserveSeats(ctx, request) })
	if err != nil {
		s.count("refusals: " + client.Reason(err))
		return nil
	}
	s.promiseSeat("reserved seats", response.Seats[0], "reserved", "active", "completed", "timed_out")
	return response.Seats[0]
}

// match spawns a session of three seats, for which five players race.
func (s *site) match(fleet string) func(context.Context, *rand.Rand) {
	return func(ctx context.Context, _ *rand.Rand) {
		p := s.place(ctx, &berthv1.CreatePlacementRequest{Fleet: fleet, Timeout: durationpb.New(20 * time.Second)})
		if p.GetSession() == "" {
			return
		}
		seats := make([]*berthv1.Seat, 5)
		var racing sync.WaitGroup
		for i := range seats {
			racing.Go(func() { seats[i] = s.reserve(ctx, p.Session) })
		}
		racing.Wait()
		s.play(ctx, p.Session, p.Host, p.Ports, seats)
	}
}

// duel queues two players, who meet only each other.
func (s *site) duel(ctx context.Context, _ *rand.Rand) {
	var tickets [2]*berthv1.Ticket
	var queueing sync.WaitGroup
	for i := range tickets {
		request := &berthv1.CreateTicketRequest{Matchmaker: "duel", Key: s.name(), Players: []*berthv1.TicketPlayer{{Id: s.name()}}}
		queueing.Go(func() {
			tickets[i], _ = insist(ctx, s, "ticket "+request.Key, func() (*berthv1.Ticket, error) {
				t, err := s.backend.Queue(ctx, request, nil)
				if t.GetEndTime() != nil {
					s.promiseTicket(t)
					err = nil
				}
				return t, err
			})
		})
	}
	queueing.Wait()
	var seats []*berthv1.Seat
	for _, t := range tickets {
		if t.GetState() == "completed" {
			seats = append(seats, &berthv1.Seat{Id: t.Players[0].Seat, Player: t.Players[0].Id, Session: t.Session})
		}
	}
	if len(seats) == 1 || len(seats) == 2 && seats[0].Session != seats[1].Session {
		s.violate(lost, "the players of one match have got %v", tickets)
	} else if len(seats) == 2 {
		s.play(ctx, tickets[0].Session, tickets[0].Host, tickets[0].Ports, seats)
	}
}

// play has the game accept the seats, remove one and end its session. If the game does not, the backend ends it.
func (s *site) play(ctx context.Context, session, host string, ports map[string]int32, seats []*berthv1.Seat) {
	if game, ok := join(host, ports); ok {
		defer game.Close()
		if s.hosts(ctx, game, session) && s.playOn(game, seats) {
			s.promise("sessions that their games ended", session, func() string {
				if now, err := s.Client.GetSession(s.ctx, &berthv1.GetSessionRequest{Id: session}); now.GetSession().GetState() != "ended" {
					return fmt.Sprintf("it is now %v, %v", now, err)
				}
				return ""
			})
			return
		}
	}
	_, _ = insist(ctx, s, "ending a session", func() (*berthv1.EndSessionResponse, error) {
		return s.backend.EndSession(ctx, &berthv1.EndSessionRequest{Id: session, Force: true})
	})
}

// hosts asks the game itself. It may have another session only if control knows that this one is over.
func (s *site) hosts(ctx context.Context, game player, session string) bool {
	answer, ok := game.ask("session")
	var told struct{ ID string }
	if !ok || json.Unmarshal([]byte(strings.TrimPrefix(answer, "ok ")), &told) != nil || strings.HasSuffix(told.ID, session) {
		return ok
	}
	response, _ := insist(ctx, s, "reading a session", func() (*berthv1.GetSessionResponse, error) {
		return s.backend.GetSession(ctx, &berthv1.GetSessionRequest{Id: session})
	})
	if response.GetSession().GetState() == "active" {
		s.violate(twice, "the server of session %s hosts %s", session, told.ID)
	}
	return false
}

func (s *site) playOn(game player, seats []*berthv1.Seat) (ended bool) {
	left := false
	for _, seat := range seats {
		if seat == nil {
			continue
		}
		if _, ok := game.ask("join", seat.Id); !ok {
			continue
		}
		s.promiseSeat("accepted seats", seat, "active", "completed")
		if !left {
			if _, left = game.ask("leave", seat.Id); left {
				s.promiseSeat("removed seats", seat, "completed")
			}
		}
	}
	game.ask("spam", 20)
	_, ended = game.ask("end")
	return ended
}

// waitInVain starts a wait of each kind that only its deadline can end.
func (s *site) waitInVain(ctx context.Context) {
	await := func(what string, over func() bool) {
		s.note(func() { s.deadlines = append(s.deadlines, deadline{what, time.Now(), over}) })
	}
	placing := &berthv1.CreatePlacementRequest{Fleet: "none", Key: s.name(), Timeout: durationpb.New(time.Second)}
	if p, err := insist(ctx, s, "a placement", func() (*berthv1.CreatePlacementResponse, error) { return s.backend.CreatePlacement(ctx, placing) }); err == nil {
		s.note(func() { s.placements[p.Placement.Id] = true })
		await(p.Placement.Id, func() bool {
			now, _ := s.Client.GetPlacement(s.ctx, &berthv1.GetPlacementRequest{Id: p.Placement.Id})
			return now.GetPlacement().GetState() == "timed_out"
		})
	}
	queueing := &berthv1.CreateTicketRequest{Matchmaker: "lonely", Key: s.name(), Players: []*berthv1.TicketPlayer{{Id: s.name()}}}
	if t, err := insist(ctx, s, "a ticket", func() (*berthv1.CreateTicketResponse, error) { return s.backend.CreateTicket(ctx, queueing) }); err == nil {
		await(t.Ticket.Id, func() bool {
			now, _ := s.Client.GetTicket(s.ctx, &berthv1.GetTicketRequest{Id: t.Ticket.Id})
			return now.GetTicket().GetState() == "timed_out"
		})
	}
	for _, r := range s.residents {
		if seat := s.reserve(ctx, r.Session); seat != nil {
			await(seat.Id, func() bool {
				now, _ := s.Client.GetSeat(s.ctx, &berthv1.GetSeatRequest{Id: seat.Id})
				return now.GetSeat().GetEndTime() != nil
			})
		}
	}
}

// settleResidents keeps two sessions running, each with a player on.
func (s *site) settleResidents() {
	for len(s.residents) < 2 && !s.violated() {
		p := s.place(s.ctx, &berthv1.CreatePlacementRequest{Fleet: "resident"})
		game, ok := join(p.GetHost(), p.GetPorts())
		if !ok {
			s.t.Fatalf("a session without a fault: %v", p)
		}
		// A seat has only a second here, which a busy machine may miss.
		for ok = false; !ok; {
			seat := s.reserve(s.ctx, p.Session)
			if seat == nil {
				s.t.Fatalf("%s has no seat, without a fault", p.Session)
			}
			if _, ok = game.ask("join", seat.Id); ok {
				s.residents = append(s.residents, resident{p, seat.Id})
			}
		}
		_ = game.Close()
	}
}

// visit plays on a world, whose value only ever grows. Now and then it backs the world up, and moves it to the other node.
func (s *site) visit(name string) func(context.Context, *rand.Rand) {
	return func(ctx context.Context, random *rand.Rand) {
		response, _ := insist(ctx, s, "reading a world", func() (*berthv1.GetWorldResponse, error) {
			return s.operator.GetWorld(ctx, &berthv1.GetWorldRequest{Name: name})
		})
		w := response.GetWorld()
		pid, value, ok := s.raise(w)
		if !ok || random.IntN(3) > 0 {
			time.Sleep(time.Duration(random.IntN(250)) * time.Millisecond) // half the time, long enough to fall asleep
			return
		}
		backup := s.backUp(ctx, name)
		if backup == "" {
			return
		}
		s.note(func() {
			if !s.killed[pid] {
				s.saved[name] = value
			}
		})
		if random.IntN(2) == 0 {
			s.move(ctx, w, backup)
		}
		_, _ = insist(ctx, s, "deleting a backup", func() (*berthv1.DeleteBackupResponse, error) {
			return s.operator.DeleteBackup(ctx, &berthv1.DeleteBackupRequest{Id: backup})
		})
	}
}

// raise wakes a world through its public port, and gives it a higher value.
func (s *site) raise(w *berthv1.World) (pid int32, value int64, ok bool) {
	game, ok := join(w.GetHost(), w.GetPorts())
	if !ok {
		return 0, 0, false
	}
	defer game.Close()
	number := func(verb string) (int64, bool) {
		answer, ok := game.ask(verb)
		value, _ := strconv.ParseInt(answer, 10, 64)
		return value, ok
	}
	var saved int64
	s.note(func() { saved = s.saved[w.Name] })
	if held, ok := number("get"); ok && held < saved {
		s.violate(lost, "world %s holds %d, after %d was saved", w.Name, held, saved)
	}
	process, _ := number("pid")
	value = s.names.Add(1)
	game.ask("print", strings.Repeat("x", 500))
	if _, ok = game.ask("set", value); ok {
		s.count("visits to worlds")
	}
	return int32(process), value, ok
}

// backUp returns the id of a complete backup, or "".
func (s *site) backUp(ctx context.Context, world string) string {
	request := &berthv1.CreateBackupRequest{World: world, Key: s.name()}
	backup, _ := insist(ctx, s, "a backup of "+world, func() (*berthv1.Backup, error) {
		response, err := s.operator.CreateBackup(ctx, request)
		if response.GetBackup().GetState() == "pending" {
			err = fmt.Errorf("it is %v", response)
		}
		return response.GetBackup(), err
	})
	if s.count(backup.GetState() + " backups"); backup.GetState() != "complete" {
		return ""
	}
	return backup.Id
}

func (s *site) move(ctx context.Context, w *berthv1.World, backup string) {
	request := &berthv1.RestoreWorldRequest{Name: w.Name, Backup: backup, Node: map[string]string{"a": "b", "b": "a"}[w.Node], Purge: true}
	// A repeat is refused while the move is under way. One that has failed says so, and is tried again.
	_, _ = insist(ctx, s, "the move of "+w.Name, func() (*berthv1.RestoreWorldResponse, error) {
		response, err := s.operator.GetWorld(ctx, &berthv1.GetWorldRequest{Name: w.Name})
		switch now := response.GetWorld(); {
		case err != nil:
			return nil, err
		case now.Pending:
		case now.Node == request.Node && now.LastRestore.GetError() == "":
			s.count("moves of worlds")
			return nil, nil
		default:
			_, err = s.operator.RestoreWorld(ctx, request)
		}
		return nil, fmt.Errorf("it is %s on %s: %s; %s", response.World.State, response.World.Node, response.World.Reason, fmt.Sprint(err))
	})
}
