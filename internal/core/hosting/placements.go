package hosting

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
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
	Fleet      string
	Region     string
	Latencies  []session.Latency
	MaxLatency float64
	Settings   session.Settings
	Timeout    time.Duration
}

// Place queues a placement. The caller has made sure that key is new; digest is stored with it.
func Place(tx state.Tx, caller access.Caller, request Request, key, digest string) (session.Placement, error) {
	f, err := FindFleet(tx.State, caller.Project, request.Fleet)
	if err != nil {
		return session.Placement{}, err
	}
	settings := request.Settings
	settings.Seats = cmp.Or(settings.Seats, f.Spec.Seats)
	regions, regionErr := acceptableRegions(tx, f, request)
	if err := cmp.Or(checkSettings(f, caller.Player, settings), regionErr); err != nil {
		return session.Placement{}, err
	}
	if request.Timeout < 0 || request.Timeout > maxPlacementTimeout {
		return session.Placement{}, fault.Invalid.Errorf("the time-out must be above zero and at most %s", maxPlacementTimeout)
	}
	if err := checkQuota(tx, f, caller.Player); err != nil {
		return session.Placement{}, err
	}
	timeout := cmp.Or(request.Timeout, min(f.Game.StartTimeout()+time.Duration(f.Spec.AckTimeout), maxPlacementTimeout))
	p := session.Placement{
		Header: tx.Header(tx.NewID("plc"), caller.Project),
		State:  session.Pending, FleetID: f.ID, Fleet: f.Name, Regions: regions, Settings: settings,
		Token: caller.Token, Player: caller.Player, Key: key, Digest: digest,
		Timeout: timeout, Deadline: tx.Now.Add(timeout), Patient: request.Timeout == 0,
	}
	tx.Placements.Put(p)
	return p, nil
}

func checkSettings(f fleet.Fleet, player string, settings session.Settings) error {
	if err := cmp.Or(settings.Validate(maxSeats(f, player)), f.CheckOptions(settings.Options)); err != nil || player == "" {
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

// maxSeats lets a backend exceed the fleet's seats where the game is told of it through its SDK.
func maxSeats(f fleet.Fleet, player string) int {
	if player != "" || f.Game.Ready.SDK == game.NoSDK {
		return f.Spec.Seats
	}
	return session.MaxSeats
}

func checkQuota(tx state.Tx, f fleet.Fleet, player string) error {
	if tx.Queue.Count(f.ID) >= maxQueue {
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

// knownRegions lists the regions that a fleet names, or else all that have a node.
func knownRegions(s *state.State, f fleet.Fleet) []string {
	if len(f.Spec.Regions) > 0 {
		return f.Spec.Regions
	}
	var regions []string
	for node := range s.Nodes.All() {
		regions = append(regions, node.Offer.Region)
	}
	slices.Sort(regions)
	return slices.Compact(regions)
}

func acceptableRegions(tx state.Tx, f fleet.Fleet, request Request) ([]string, error) {
	switch {
	case request.Region != "" && len(request.Latencies) > 0:
		return nil, fault.Invalid.Errorf("give a region or latencies, not both")
	case len(request.Latencies) > 0:
		return regionsByLatency(knownRegions(tx.State, f), request)
	case request.MaxLatency != 0:
		return nil, fault.Invalid.Errorf("a latency limit needs latencies")
	case request.Region == "":
		return nil, nil
	}
	region, known := fleet.RegionName(request.Region), knownRegions(tx.State, f)
	if !slices.Contains(known, region) {
		return nil, fault.UnknownRegion.Errorf("fleet %s has no region %s; %s", f.Name, words.Quote(request.Region), words.Hint(region, known))
	}
	return []string{region}, nil
}

func regionsByLatency(known []string, request Request) ([]string, error) {
	const maxLatencies = session.MaxSeats * fleet.MaxRegions
	isTime := func(millis float64) bool { return millis >= 0 && !math.IsInf(millis, 0) }
	if len(request.Latencies) > maxLatencies {
		return nil, fault.Invalid.Errorf("%d latencies; the limit is %d", len(request.Latencies), maxLatencies)
	}
	latencies := slices.Clone(request.Latencies)
	for i, l := range latencies {
		if !isTime(l.Millis) || !isTime(request.MaxLatency) {
			return nil, fault.Invalid.Errorf("a latency must be a number of milliseconds, zero or more")
		}
		latencies[i].Region = fleet.RegionName(l.Region)
	}
	rank := func(limit float64) []string {
		return slices.DeleteFunc(session.RankRegions(latencies, limit), func(region string) bool { return !slices.Contains(known, region) })
	}
	if ranked := rank(request.MaxLatency); len(ranked) > 0 {
		return ranked, nil
	}
	if len(rank(0)) > 0 {
		return nil, fault.Invalid.Errorf("no region of the fleet is within %g ms of every player", request.MaxLatency)
	}
	return nil, fault.UnknownRegion.Errorf("no region of the fleet has a latency from every player; its regions are [%s]", strings.Join(known, ", "))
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
	p = detach(tx, p, reason)
	if p.Failures >= maxFailures {
		p.Move(session.Unplaceable, tx.Now, fmt.Sprintf("%d servers failed in a row: %s", p.Failures, reason))
	} else {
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
	p.Server, p.Session = "", ""
	return p
}

// offer gives a ready server a new session for p.
func offer(tx state.Tx, f fleet.Fleet, p session.Placement, server fleet.Server) {
	p = detach(tx, p, "")
	node, _ := tx.Nodes.Get(server.Node)
	s := session.Session{
		Header: tx.Header(tx.NewID("gsess"), p.Project),
		State:  session.Activating, FleetID: f.ID, Fleet: f.Name, Placement: p.ID, Server: server.ID, Node: server.Node,
		Endpoint: session.Endpoint{Region: server.Region, Host: server.Host, DNSName: node.Offer.DNSName, Ports: server.Ports},
		Settings: p.Settings, Player: p.Player, MaxSeats: maxSeats(f, p.Player),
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

	p.Server, p.Session = server.ID, s.ID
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
	p.Endpoint, p.Finalization = s.Endpoint, finalization
	p.Move(session.Fulfilled, tx.Now, "")
	tx.Placements.Put(p)

	server.Placement, server.Player = "", ""
	server.Hosted++
	tx.Servers.Put(server)
}
