package hosting_test

import (
	"strings"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

// world is a control with one game and one fleet.
type world struct{ *coretest.Control }

func newWorld(t coretest.Failer) *world { return &world{coretest.New(t)} }

var backend = access.Caller{Role: access.Backend, Project: "default"}

func (w *world) apply(gameFields, fleetFields string) error {
	text := "kind: Game\nname: g\ncommand: [g, '{{option.map}}']\ndefaults: {map: a}\nports: {game: udp}\nready: {sdk: berth}\n" + gameFields +
		"\n---\nkind: Fleet\nname: f\ngame: g\noptions: {map: {values: [a, b]}, mode: {values: [x]}}\n" + fleetFields
	_, err := w.declare(text)
	return err
}

func (w *world) declare(documents ...string) (applied []hosting.Applied, err error) {
	set, err := manifest.Parse(manifest.File{Name: "test", Content: []byte(strings.Join(documents, "\n---\n"))})
	w.Require(err == nil, "%v", err)
	err = w.Do(func(tx state.Tx) (err error) { applied, err = hosting.Apply(tx, "default", set); return err })
	return applied, err
}

func (w *world) mustDeclare(documents ...string) []hosting.Applied {
	applied, err := w.declare(documents...)
	w.Require(err == nil, "%v", err)
	return applied
}

func (w *world) place(caller access.Caller, request hosting.Request) (id string, err error) {
	request.Fleet = "f"
	return w.request(caller, request)
}

func (w *world) request(caller access.Caller, request hosting.Request) (id string, err error) {
	err = w.Do(func(tx state.Tx) error {
		p, err := hosting.Place(tx, caller, request, "", "")
		id = p.ID
		return err
	})
	return id, err
}

// host returns an active session.
func (w *world) host() session.Session {
	id, err := w.place(backend, hosting.Request{})
	w.Pass(3*time.Second, coretest.Behave)
	p := coretest.Find[session.Placement](w.Control, id)
	w.Require(err == nil && p.State == session.Fulfilled, "no session: %v, %+v", err, p)
	return coretest.Find[session.Session](w.Control, p.Session)
}

func (w *world) reserve(sessionID string, players ...string) (seats []session.Seat, err error) {
	var party []session.Guest
	for _, player := range players {
		party = append(party, session.Guest{Player: player})
	}
	err = w.Do(func(tx state.Tx) (err error) {
		seats, err = hosting.Reserve(tx, coretest.Find[session.Session](w.Control, sessionID), party, "")
		return err
	})
	return seats, err
}
