package gameserver

import (
	"context"
	"maps"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// Session is one match that a server hosts. It is safe for concurrent use.
type Session struct {
	server *Server
	first  *berthv1.Assignment
}

// Settings are what the requester said about a session.
type Settings struct {
	Name       string
	Seats      int
	Properties map[string]string
	Data       string
	// Options have passed the fleet's allow-list, and include its defaults.
	Options map[string]string
	// Closed says that no new seat is reserved.
	Closed bool
}

// Seat is a player's place in a session.
type Seat struct {
	ID     string
	Player string
	// Data is what the backend reserved the seat with.
	Data string
	// State is "reserved", "active", "completed" or "timed_out".
	State string
	// Team is set if a matchmaker gave the seat.
	Team string
}

func seatOf(s *berthv1.Seat) Seat {
	return Seat{ID: s.GetId(), Player: s.GetPlayer(), Data: s.GetData(), State: s.GetState(), Team: s.GetTeam()}
}

// ID returns the id that clients know the session by.
func (s *Session) ID() string { return s.first.GetId() }

func (s *Session) assignment() *berthv1.Assignment {
	if a := s.server.current().GetSession(); a.GetId() == s.ID() {
		return a
	}
	return s.first
}

// Settings returns the session's settings, with any update that a backend has made since it started.
func (s *Session) Settings() Settings {
	a := s.assignment()
	return Settings{
		Name: a.GetName(), Seats: int(a.GetSeats()), Properties: maps.Clone(a.GetProperties()),
		Data: a.GetData(), Options: maps.Clone(a.GetOptions()), Closed: a.GetClosed(),
	}
}

// Finalize says that the game can take the session's players, which fulfils its placement.
// data, which may be nil, goes to the requester: a room's password, for example.
func (s *Session) Finalize(ctx context.Context, data map[string]string) error {
	_, err := call(ctx, s.server, s.server.agent.Finalize, &berthv1.FinalizeRequest{Session: s.ID(), Data: data})
	return err
}

// AcceptPlayer checks the seat id that a connecting player presents, and makes the seat active.
// It succeeds again for a player who reconnects. On any error, turn the player away.
func (s *Session) AcceptPlayer(ctx context.Context, seatID string) (Seat, error) {
	response, err := call(ctx, s.server, s.server.agent.AcceptPlayer, &berthv1.AcceptPlayerRequest{Session: s.ID(), Seat: strings.ToValidUTF8(seatID, "?")})
	return seatOf(response.GetSeat()), err
}

// RemovePlayer frees the seat of a player who has left for good.
func (s *Session) RemovePlayer(ctx context.Context, seatID string) error {
	_, err := call(ctx, s.server, s.server.agent.RemovePlayer, &berthv1.RemovePlayerRequest{Session: s.ID(), Seat: seatID})
	return err
}

// Seats lists all seats that the session has had, oldest first.
func (s *Session) Seats(ctx context.Context) ([]Seat, error) {
	var seats []Seat
	request := &berthv1.ListOwnSeatsRequest{Session: s.ID()}
	for {
		response, err := call(ctx, s.server, s.server.agent.ListOwnSeats, request)
		if err != nil {
			return nil, err
		}
		for _, seat := range response.GetSeats() {
			seats = append(seats, seatOf(seat))
		}
		if request.PageToken = response.GetNextPageToken(); request.GetPageToken() == "" {
			return seats, nil
		}
	}
}

// SetJoining allows or refuses new reservations. Seats that are already reserved can still be accepted.
func (s *Session) SetJoining(ctx context.Context, open bool) error {
	_, err := call(ctx, s.server, s.server.agent.SetJoining, &berthv1.SetJoiningRequest{Session: s.ID(), Open: open})
	return err
}

// End ends the session and completes its seats. The server then calls Ready, or End.
// The outcome is OK or AlreadyEnded, or beside an error Refused if Berth said no, and Failed if it could not be reached.
func (s *Session) End(ctx context.Context) (Outcome, error) {
	response, err := call(ctx, s.server, s.server.agent.EndOwnSession, &berthv1.EndOwnSessionRequest{Session: s.ID()})
	switch kind := fault.Code(Reason(err)).Kind(); {
	case err == nil:
		return Outcome(response.GetOutcome()), nil
	case kind == fault.KindInternal || kind == fault.KindUnavailable:
		return Failed, err
	default:
		return Refused, err
	}
}
