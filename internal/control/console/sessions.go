package console

import (
	"cmp"
	"slices"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth/berth/internal/core/session"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// seatsInHistory is how many of the latest seats a session's history tells of.
const seatsInHistory = 100

func sessionsPage(v *visit) (page, error) {
	fleets, fleetsErr := v.fleets()
	listed, err := v.api.ListSessions(v.ctx, &berthv1.ListSessionsRequest{Fleet: v.value("fleet"), Filter: v.wantedFilter(), Page: v.wantedPage(pageSize, true)})
	data := fleetListing[*berthv1.Session]{listing[*berthv1.Session]{listed.GetSessions(), listed.GetNextPageToken()}, fleets}
	return page{template: "sessions", Section: "sessions", Title: "Sessions", Data: data}, cmp.Or(err, fleetsErr)
}

func sessionPage(v *visit) (page, error) {
	found, err := v.api.GetSession(v.ctx, &berthv1.GetSessionRequest{Id: v.request.PathValue("id")})
	if err != nil {
		return page{}, err
	}
	s := found.GetSession()
	taken, takenErr := v.api.ListSeats(v.ctx, &berthv1.ListSeatsRequest{Session: s.GetId(), Filter: liveOnly(), Page: &berthv1.Page{Size: session.MaxSeats}})
	seats, seatsErr := v.api.ListSeats(v.ctx, &berthv1.ListSeatsRequest{Session: s.GetId(), Page: latest(seatsInHistory)})
	placement, err := v.api.GetPlacement(v.ctx, &berthv1.GetPlacementRequest{Id: s.GetPlacement()})
	// A long session outlives the retention of its placement.
	if connect.CodeOf(err) == connect.CodeNotFound {
		err = nil
	}
	return page{template: "session", Section: "sessions", Title: cmp.Or(s.GetName(), short(s.GetId())), Data: struct {
		Session  *berthv1.Session
		Seats    []*berthv1.Seat
		History  []moment
		Abridged bool
	}{s, taken.GetSeats(), historyOf(s, placement.GetPlacement(), seats.GetSeats()), seats.GetNextPageToken() != ""}}, cmp.Or(takenErr, seatsErr, err)
}

// moment is a line of a session's history.
type moment struct {
	Time                 *timestamppb.Timestamp
	Player, What, Reason string
}

// historyOf tells, newest first, what the records' own times show. The seats come newest first too.
func historyOf(s *berthv1.Session, placement *berthv1.Placement, seats []*berthv1.Seat) []moment {
	moments := []moment{{Time: placement.GetCreateTime(), What: "The session was asked for"}, {Time: s.GetCreateTime(), What: "It was given to a server in " + s.GetRegion()}}
	if placement.GetSession() == s.GetId() {
		moments = append(moments, moment{Time: placement.GetEndTime(), What: "The game took it on"})
	}
	for _, seat := range slices.Backward(seats) {
		got, left := "got a seat", "left"
		if seat.GetTeam() != "" {
			got += " in team " + seat.GetTeam()
		}
		if seat.GetState() == string(session.SeatTimedOut) {
			left = "did not come"
		}
		moments = append(moments, moment{seat.GetCreateTime(), seat.GetPlayer(), got, ""}, moment{seat.GetEndTime(), seat.GetPlayer(), left, seat.GetReason()})
	}
	moments = append(moments, moment{Time: s.GetEndTime(), What: "The session " + s.GetState(), Reason: s.GetReason()})
	moments = slices.DeleteFunc(moments, func(m moment) bool { return m.Time == nil })
	slices.SortStableFunc(moments, func(a, b moment) int { return a.Time.AsTime().Compare(b.Time.AsTime()) })
	slices.Reverse(moments)
	return moments
}
