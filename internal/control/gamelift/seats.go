package gamelift

import (
	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	terms "github.com/berth/berth/internal/gamelift"
)

type playerSession struct {
	placedPlayer
	fleetIDs
	address
	GameSessionID                 string `json:"GameSessionId"`
	Status, PlayerData            string
	CreationTime, TerminationTime wire.Time
}

func showSeat(seat session.Seat, endpoint session.Endpoint) playerSession {
	return playerSession{
		placedPlayer: placedPlayer{seat.Player, seat.ID}, fleetIDs: showFleetID(seat.FleetID), address: showAddress(endpoint),
		GameSessionID: session.FullID(seat.FleetID, seat.Session), Status: terms.SeatStatuses[seat.State], PlayerData: seat.Data,
		CreationTime: wire.Time(seat.CreatedAt), TerminationTime: wire.Time(seat.EndedAt),
	}
}

func (c call) reserve(tx state.Tx, ref sessionRef, party ...session.Guest) ([]playerSession, error) {
	s, err := c.within(tx).session(ref.GameSessionID)
	if err != nil {
		return nil, err
	}
	seats, err := hosting.Reserve(tx, s, party, "")
	return each(seats, func(seat session.Seat) playerSession { return showSeat(seat, s.Endpoint) }), err
}

type guest struct {
	PlayerID   string `json:"PlayerId" need:"" size:"1..1024"`
	PlayerData string `size:"1..2048"`
}

func (g guest) read() session.Guest { return session.Guest{Player: g.PlayerID, Data: g.PlayerData} }

type createSeatInput struct {
	sessionRef
	guest
}

func (c call) createPlayerSession(tx state.Tx, in createSeatInput) (out struct{ PlayerSession playerSession }, err error) {
	seats, err := c.reserve(tx, in.sessionRef, in.read())
	if err == nil {
		out.PlayerSession = seats[0]
	}
	return out, err
}

type createSeatsInput struct {
	sessionRef
	PlayerIDs     []string          `json:"PlayerIds" need:"" size:"1..25" each:"1..1024"`
	PlayerDataMap map[string]string `keys:"1..1024" each:"1..2048"`
}

func (c call) createPlayerSessions(tx state.Tx, in createSeatsInput) (out struct{ PlayerSessions []playerSession }, err error) {
	party := each(in.PlayerIDs, func(id string) session.Guest { return session.Guest{Player: id, Data: in.PlayerDataMap[id]} })
	out.PlayerSessions, err = c.reserve(tx, in.sessionRef, party...)
	return out, err
}

type describeSeatsInput struct {
	paging
	GameSessionID             string `json:"GameSessionId" size:"1..512"`
	PlayerID                  string `json:"PlayerId" size:"1..1024"`
	PlayerSessionID           string `json:"PlayerSessionId" size:"..256" match:"psess-\\S+"`
	PlayerSessionStatusFilter string `oneof:"RESERVED|ACTIVE|COMPLETED|TIMEDOUT"`
}

type seatList struct {
	PlayerSessions []playerSession
	NextToken      string
}

func (c call) describePlayerSessions(in describeSeatsInput) (out seatList, err error) {
	// AWS documents that it ignores these, so backends send them and still expect their seat.
	if in.PlayerSessionID != "" {
		in.paging = paging{}
	}
	if in.PlayerSessionID+in.PlayerID != "" {
		in.PlayerSessionStatusFilter = ""
	}
	only, _ := keyOf(terms.SeatStatuses, in.PlayerSessionStatusFilter)
	// A player's history is long, and its end is what a backend looks for.
	query := store.Query{ID: in.PlayerSessionID, Player: in.PlayerID, State: string(only), NewestFirst: in.GameSessionID == ""}
	endpoints := map[string]session.Endpoint{}
	switch {
	case in.GameSessionID != "":
		var s session.Session
		s, err = c.stored().session(in.GameSessionID)
		query.Parent, endpoints[s.ID] = s.ID, s.Endpoint
	case in.PlayerSessionID != "":
		_, err = byID[session.Seat](c.stored(), nil, in.PlayerSessionID)
	case in.PlayerID == "":
		err = fault.Invalid.Errorf("give one of GameSessionId, PlayerId and PlayerSessionId")
	}
	if err != nil {
		return out, err
	}
	seats, next, err := scan(c, in.paging, query, func(session.Seat) bool { return true })
	for _, seat := range seats {
		if _, known := endpoints[seat.Session]; known {
			continue
		}
		s, err := c.stored().sessionByID(seat.Session)
		if err != nil && !fault.NotFound.Is(err) {
			return out, err
		}
		endpoints[seat.Session] = s.Endpoint
	}
	return seatList{each(seats, func(seat session.Seat) playerSession { return showSeat(seat, endpoints[seat.Session]) }), next}, err
}
