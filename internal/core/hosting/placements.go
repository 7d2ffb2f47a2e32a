package hosting

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
)

const (
	maxQueue            = 10_000
	maxPlacementTimeout = time.Hour
	maxPlayerData       = 4 << 10
	// maxFailures is how many servers may fail one placement before it fails too.
	maxFailures = 3
)

// Request asks for a session. At most one of Region and Latencies is set.
type Request struct {
	// Fleet, which may be an alias, or Queue is set.
	Fleet, Queue string
	Region       string
	Latencies    []session.Latency
	MaxLatency   float64
	// Preferred and OnlyPreferred are session.Wishes, for a queue.
	Preferred     []string
	OnlyPreferred bool
	// Strict refuses a placement for which its queue has no choice. Without it, that waits out its time, as in GameLift.
	Strict   bool
	Settings session.Settings
	Timeout  time.Duration
	// These are as in session.Placement.
	Party             []session.Guest
	Name, SessionName string
	OneSession        bool
	// Match is the match that asks, and MatchRegions are those that its rules allow, best first.
	Match        string
	MatchRegions []string
}

// Place queues a placement. The caller has made sure that key is new; digest is stored with it.
func Place(tx state.Tx, caller access.Caller, request Request, key, digest string) (p session.Placement, err error) {
	if request.Timeout < 0 || request.Timeout > maxPlacementTimeout {
		return p, fault.Invalid.Errorf("the time-out must be above zero and at most %s", maxPlacementTimeout)
	}
	if request.Queue != "" {
		p, err = throughQueue(tx, caller, request)
	} else {
		p, err = onFleet(tx, caller, request)
	}
	if err := cmp.Or(err, checkParty(request.Party, p.Settings.Seats)); err != nil {
		return session.Placement{}, err
	}
	p.Header, p.State, p.Deadline = tx.Header(tx.NewID("plc"), caller.Project), session.Pending, tx.Now.Add(p.Timeout)
	p.Token, p.Player, p.Key, p.Digest, p.Match = caller.Token, caller.Player, key, digest, request.Match
	p.Party, p.Name, p.SessionName, p.OneSession = request.Party, request.Name, request.SessionName, request.OneSession
	tx.Placements.Put(p)
	return p, nil
}

func onFleet(tx state.Tx, caller access.Caller, request Request) (p session.Placement, err error) {
	f, err := Resolve(tx.State, caller.Project, request.Fleet)
	if err != nil {
		return p, err
	}
	p = session.Placement{
		FleetID: f.ID, Fleet: f.Name, Settings: request.Settings, Patient: request.Timeout == 0,
		Timeout: cmp.Or(request.Timeout, min(startTimeout(f)+time.Duration(f.Spec.AckTimeout), maxPlacementTimeout)),
	}
	p.Settings.Seats = cmp.Or(p.Settings.Seats, min(f.Spec.Seats, f.Goal().Spec.Seats))
	p.Regions, err = acceptableRegions(tx, f, request)
	return p, cmp.Or(checkSettings(f, caller.Player, p.Settings), err, checkQuota(tx, f, caller.Player))
}

func checkParty(party []session.Guest, seats int) error {
	switch {
	case len(party) == 0:
		return nil
	case len(party) > seats:
		return fault.Invalid.Errorf("%d players do not fit into %d seats", len(party), seats)
	}
	return session.CheckParty(party)
}

func checkSettings(f fleet.Fleet, player string, settings session.Settings) error {
	if err := cmp.Or(settings.Validate(MaxSeats(f, player)), f.CheckOptions(settings.Options)); err != nil || player == "" {
		return err
	}
	// GameLift games get options and properties in one map, and trust the options to be vetted.
	for _, name := range words.Keys(settings.Properties) {
		if _, isOption := f.Spec.Options[name]; isOption {
			return fault.OptionNotAllowed.Errorf("%s is an option of fleet %s, so it cannot be set as a property", name, f.Name)
		}
	}
	return words.CheckSize("a player's session data", settings.Data, maxPlayerData)
}

// MaxSeats lets a backend exceed the fleet's seats where the game is told of it through its SDK.
func MaxSeats(f fleet.Fleet, player string) int {
	if player != "" || f.Game.Ready.SDK == game.NoSDK {
		return f.Spec.Seats
	}
	return session.MaxSeats
}

func checkQuota(tx state.Tx, f fleet.Fleet, player string) error {
	if tx.Unserved.Count(f.ID) >= maxQueue {
		return fault.QuotaExceeded.Errorf("%d placements already wait in fleet %s; try again later", maxQueue, f.Name)
	}
	if player == "" {
		return nil
	}
	if f.Spec.PlayerQuota == 0 {
		return fault.Forbidden.Errorf("fleet %s takes no placements from players", f.Name)
	}
	own := state.Pair{f.ID, player}
	if tx.PlacementsByPlayer.Count(own)+tx.SessionsByPlayer.Count(own)+tx.Abandoned.Count(own) >= f.Spec.PlayerQuota {
		return fault.QuotaExceeded.Errorf("a player may have %d placements or sessions at a time in fleet %s; an aborted one counts until its server has stopped", f.Spec.PlayerQuota, f.Name)
	}
	return nil
}

// Abort ends a placement that is not yet final. Aborting it again changes nothing.
func Abort(tx state.Tx, p session.Placement) (session.Placement, error) {
	if p.State == session.Aborted {
		return p, nil
	}
	if p.Ended() {
		return p, fault.PlacementFinal.Errorf("placement %s is already %s and cannot be aborted", p.ID, p.State)
	}
	return giveUp(tx, p, session.Aborted, "aborted on request"), nil
}

// giveUp ends a placement without a session. A game that was already told of one cannot be told
// to forget it, so its server is stopped.
func giveUp(tx state.Tx, p session.Placement, to session.PlacementState, reason string) session.Placement {
	server, offered := p.Server, p.State == session.Offered
	p = detach(tx, p, reason)
	p.Move(to, tx.Now, reason)
	tx.Placements.Put(p)
	if offered {
		stopServer(tx, server, fleet.StopAbandoned, fmt.Sprintf("its placement ended: %s", reason))
	}
	return p
}

// requeue takes a placement off its server. If the server is to blame, that counts against the placement.
func requeue(tx state.Tx, p session.Placement, reason string, blame bool) {
	if blame {
		p.Failures, p.FailedServer, p.LastFailure = p.Failures+1, p.Server, reason
	}
	lostItsOne := p.OneSession && p.State == session.Offered
	switch p = detach(tx, p, reason); {
	case lostItsOne:
		p.Move(session.Unplaceable, tx.Now, reason)
	case p.Failures >= maxFailures:
		p.Move(session.Unplaceable, tx.Now, fmt.Sprintf("%d servers failed in a row: %s", p.Failures, reason))
	default:
		p.Move(session.Pending, tx.Now, "trying another server: "+reason)
	}
	tx.Placements.Put(p)
}

// detach releases the server that p waits for, and fails the session that it was offered.
// It returns p without them, and leaves storing it to the caller.
func detach(tx state.Tx, p session.Placement, reason string) session.Placement {
	if server, ok := tx.Servers.Get(p.Server); ok {
		server.Placement, server.Session = "", ""
		tx.Servers.Put(server)
	}
	if s, ok := tx.Sessions.Get(p.Session); ok {
		s.Move(session.Failed, tx.Now, reason)
		tx.Sessions.Put(s)
	}
	if p.OneSession && p.Session != "" {
		// Its requester has that id, and a repeat of the request gets it again.
		p.LostSession = p.Session
	}
	if p.Server, p.Session = "", ""; p.Route != nil {
		p.FleetID, p.Fleet = "", ""
	}
	return p
}

// offer gives a ready server a new session for p.
func offer(tx state.Tx, f fleet.Fleet, p session.Placement, server fleet.Server) {
	p = detach(tx, p, "")
	node, id := tx.Machine(server.Node), tx.NewID(session.IDPrefix)
	if p.SessionName != "" {
		id += "/" + p.SessionName
	}
	s := session.Session{
		Header: tx.Header(id, p.Project),
		State:  session.Activating, FleetID: f.ID, Fleet: f.Name, Placement: p.ID, Server: server.ID, Node: server.Node,
		Endpoint: session.Endpoint{Region: server.Region, Host: server.Host, DNSName: node.Offer.DNSName, Ports: server.Ports},
		Settings: p.Settings, Player: p.Player, Match: p.Match, MaxSeats: MaxSeats(f, p.Player), Expendable: f.Expendable,
		AckTimeout: time.Duration(f.Spec.AckTimeout), SeatTimeout: time.Duration(f.Spec.SeatTimeout), TimeLimit: time.Duration(f.Spec.TimeLimit),
		AckBy: tx.Now.Add(time.Duration(f.Spec.AckTimeout)),
	}
	s.Settings.Options = f.AllOptions(p.Settings.Options)
	if f.Game.JoinsAreReported() {
		s.JoinTimeout = time.Duration(f.Spec.JoinTimeout)
	}
	tx.Sessions.Put(s)

	server.Placement, server.Session, server.Player = p.ID, s.ID, p.Player
	server.Generation++
	server.Move(fleet.Hosting, tx.Now, "")
	tx.Servers.Put(server)

	p.FleetID, p.Fleet, p.Server, p.Session = f.ID, f.Name, server.ID, s.ID
	p.Move(session.Offered, tx.Now, "waiting for the game to acknowledge the session")
	tx.Placements.Put(p)
}

// fulfil activates the session that server has acknowledged.
func fulfil(tx state.Tx, server fleet.Server, finalization map[string]string) {
	s, _ := tx.Sessions.Get(server.Session)
	s.AckBy = time.Time{}
	if s.JoinTimeout > 0 {
		s.JoinBy = tx.Now.Add(s.JoinTimeout)
	}
	if s.TimeLimit > 0 {
		s.EndBy = tx.Now.Add(s.TimeLimit)
	}
	s.Move(session.Active, tx.Now, "")
	tx.Sessions.Put(s)

	p, _ := tx.Placements.Get(server.Placement)
	p.Endpoint, p.Finalization, p.Seats = s.Endpoint, finalization, seatParty(tx, s, p.Party)
	p.Move(session.Fulfilled, tx.Now, "")
	tx.Placements.Put(p)

	server.Placement, server.Player = "", ""
	server.Hosted++
	tx.Servers.Put(server)
}
