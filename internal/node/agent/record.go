package agent

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/session"
)

// place is where a server runs, as the node was when it started.
type place struct {
	Node    string `json:"node"`
	Region  string `json:"region"`
	Host    string `json:"host"`
	DNSName string `json:"dnsName,omitempty"`
}

// record is all that the next agent needs to carry on with a server. Its JSON only ever gains fields.
type record struct {
	ID         string          `json:"id"`
	Generation int64           `json:"generation"`
	Launch     exchange.Launch `json:"launch"`
	Place      place           `json:"place"`
	TokenHash  string          `json:"tokenHash,omitempty"`
	PID        int             `json:"pid,omitempty"`
	Ports      map[string]int  `json:"ports,omitempty"`
	// HasPod takes the place of PID for a server in a cluster.
	HasPod bool `json:"hasPod,omitempty"`
	// OwnPort is the main port as the game announced it, which need not be the one that it was given.
	OwnPort int `json:"ownPort,omitempty"`

	// WaitingSince is when the wait for readiness began: at the start, or at the end of a session. It is zero while the game is ready.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	// Announced says that the game will be ready at its next health report.
	Announced bool `json:"announced,omitempty"`
	// Connected says that a GameLift SDK 3 or 4 has had a connection.
	Connected bool `json:"connected,omitempty"`
	// Deaf is set once such an SDK has lost it. It is the cause for which the server is stopped when it has no players.
	Deaf fleet.StopCause `json:"deaf,omitempty"`

	Session      *exchange.Session `json:"session,omitempty"`
	Acknowledged bool              `json:"acknowledged,omitempty"`
	Finalization map[string]string `json:"finalization,omitempty"`
	SessionOver  bool              `json:"sessionOver,omitempty"`
	// PastSession is the session before Session.
	PastSession string `json:"pastSession,omitempty"`
	// Told lists the news that the game has been sent.
	Told []string `json:"told,omitempty"`
	// Present holds the seats that the game has accepted and not removed.
	Present map[string]session.Seat `json:"present,omitempty"`
	// Outbox holds the calls that control has yet to confirm, in order.
	Outbox []exchange.Call `json:"outbox,omitempty"`

	Stop *fleet.Stop `json:"stop,omitempty"`
	// Asked says that the game's own way to stop has been used.
	Asked bool `json:"asked,omitempty"`
	// Leaving says that the game has announced its own end.
	Leaving bool        `json:"leaving,omitempty"`
	Exit    *fleet.Exit `json:"exit,omitempty"`
	// DisownedAt is when control said that it does not know this server.
	DisownedAt time.Time `json:"disownedAt,omitzero"`
}

func (r *record) sdk() game.SDK { return r.Launch.Game.Ready.SDK }

func (r *record) started() bool { return r.PID != 0 || r.HasPod }

func (r *record) inSession() bool { return r.Session != nil && !r.SessionOver }

func (r *record) hasPlayers() bool { return r.inSession() && r.Acknowledged }

// hasBeenReady reports whether the game has given its SDK its callbacks.
func (r *record) hasBeenReady() bool { return r.WaitingSince.IsZero() || r.Session != nil }

// tidyingUp reports whether the game has ended its session, and has yet to say whether it wants another.
func (r *record) tidyingUp() bool { return r.SessionOver && !r.WaitingSince.IsZero() }

// turnDeaf notes that the SDK's connection has broken. SDK 5 comes back from that. SDK 4 never dials again,
// and Node's SDK 3 does so without its listeners, under the name of C++. So they are not counted on to hear anything more.
func (r *record) turnDeaf(cause fleet.StopCause) {
	if r.sdk().IsOldGameLift() {
		r.Deaf = cmp.Or(r.Deaf, cause)
	}
}

// windingDown reports whether the server's end is so near that its health no longer matters. A drain may be announced hours ahead.
func (r *record) windingDown() bool {
	const slack = 2 * time.Second // more than requestStop takes for the same time
	return r.Exit != nil || r.Stop != nil && (r.Leaving || time.Until(r.Stop.At) <= r.Launch.Game.StopTimeout()+slack)
}

func (r *record) endpoint() session.Endpoint {
	ports := r.Ports
	if r.OwnPort != 0 {
		ports = map[string]int{}
		maps.Copy(ports, r.Ports)
		ports[game.MainPort(r.Ports)] = r.OwnPort
	}
	return session.Endpoint{Region: r.Place.Region, Host: r.Place.Host, DNSName: r.Place.DNSName, Ports: ports}
}

// requestStop notes a stop. An earlier one stands.
func (r *record) requestStop(cause fleet.StopCause, message string, within time.Duration) {
	// The same wish arrives again after each reconnection, and must not creep forward with it.
	const sameTime = time.Second
	at := time.Now().Add(within)
	if r.Exit == nil && (r.Stop == nil || at.Before(r.Stop.At.Add(-sameTime))) {
		r.Stop = &fleet.Stop{Cause: cause, Message: message, At: at}
	}
}

// anchor makes the times of a record that was read from disk independent of the wall clock.
func (r *record) anchor(now time.Time) {
	r.WaitingSince, r.DisownedAt = moment.Past(r.WaitingSince, now), moment.Past(r.DisownedAt, now)
	if r.Stop != nil {
		r.Stop = &fleet.Stop{Cause: r.Stop.Cause, Message: r.Stop.Message, At: moment.Anchor(r.Stop.At, now)}
	}
}

// spareFromLateKill gives a game that has not been asked to stop a moment to do so, if its time ran out while no agent was there.
func (r *record) spareFromLateKill() {
	earliest := time.Now().Add(min(r.Launch.Game.StopTimeout(), 5*time.Second))
	if r.Stop != nil && !r.Asked && r.sdk() == game.NoSDK && r.Stop.At.Before(earliest) {
		r.Stop = &fleet.Stop{Cause: r.Stop.Cause, Message: r.Stop.Message, At: earliest}
	}
}

// fail stops a broken server. It gets no more time than one without a session.
func (r *record) fail(cause fleet.StopCause, message string) {
	r.requestStop(cause, message, fleet.StopGrace(r.Launch.Game.StopTimeout(), false))
}

// crashed reports whether the exit was neither asked for nor the game's proper way to end.
func (r *record) crashed() bool {
	switch {
	case r.Exit == nil || r.Stop != nil || r.TokenHash == "":
		return false
	case r.sdk().IsGameLift() || !r.Acknowledged:
		// A GameLift server has to announce its end, and no server may end before it has been used.
		return true
	default:
		return r.Exit.Code > 0 || r.Exit.Signal != ""
	}
}

// observed describes the server. attached says whether an SDK is connected.
func (r *record) observed(attached bool) exchange.Observed {
	reachable := attached || r.sdk() == game.NoSDK
	// The calls of SDK 4 do not need its connection.
	canCall := reachable || r.sdk() == game.GameLift4
	seen := exchange.Observed{
		ID: r.ID, Generation: r.Generation, PID: r.PID, Host: r.Place.Host, Ports: r.endpoint().Ports,
		Ready:        r.WaitingSince.IsZero() && !r.inSession() && r.Stop == nil && r.Exit == nil && reachable && r.Deaf == "",
		Detached:     r.inSession() && r.Exit == nil && !canCall,
		Acknowledged: r.Acknowledged, Finalization: r.Finalization, SessionOver: r.SessionOver,
		Exit: r.Exit, Crashed: r.crashed(),
	}
	if r.Session != nil {
		seen.Session = r.Session.ID
	}
	if r.Stop != nil {
		seen.Stop = &exchange.Stop{Cause: r.Stop.Cause, Message: r.Stop.Message, Within: max(0, time.Until(r.Stop.At))}
	}
	return seen
}

// want takes in control's wishes.
func (r *record) want(desired exchange.Desired) {
	if desired.Generation < r.Generation {
		return
	}
	r.Generation = desired.Generation
	if desired.Session != nil {
		r.wantSession(desired.Session)
	}
	if stop := desired.Stop; stop != nil {
		r.requestStop(stop.Cause, stop.Message, stop.Within)
	}
}

func (r *record) wantSession(wanted *exchange.Session) {
	if r.Session == nil || r.Session.ID != wanted.ID {
		if r.Session != nil {
			r.PastSession = r.Session.ID
		}
		// A game without an SDK has nothing to acknowledge but that it runs.
		r.Acknowledged = r.sdk() == game.NoSDK && r.Stop == nil && r.Exit == nil
		r.Finalization, r.SessionOver, r.Told, r.Present = nil, false, nil, nil
	}
	// An update that control no longer sends cannot be told twice.
	for _, update := range r.Session.Updates() {
		if !slices.Contains(wanted.Updates(), update) {
			r.Told = slices.DeleteFunc(r.Told, func(told string) bool { return told == update.ID })
		}
	}
	for _, kick := range wanted.Kicks {
		delete(r.Present, kick.Seat)
	}
	if r.Session = wanted; wanted.Acknowledged && !r.Acknowledged {
		r.Acknowledged, r.Told = true, append(r.Told, wanted.ID)
	}
}
