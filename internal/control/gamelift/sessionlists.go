package gamelift

import (
	"cmp"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/search"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	terms "github.com/berth/berth/internal/gamelift"
)

// maxSearchPage is GameLift's.
const maxSearchPage = 20

var sessionStatuses = map[session.State]string{
	session.Activating: "ACTIVATING", session.Active: "ACTIVE", session.Ending: "TERMINATING", session.Ended: "TERMINATED", session.Failed: "TERMINATED",
}

var statusReasons = map[session.EndRequest]string{session.Gracefully: "TRIGGERED_ON_PROCESS_TERMINATE", session.Forcibly: "FORCE_TERMINATED"}

type gameSession struct {
	fleetIDs
	address
	GameSessionID                                        string `json:"GameSessionId"`
	CreatorID                                            string `json:"CreatorId"`
	Name, Status, StatusReason, Location, ComputeName    string
	PlayerSessionCreationPolicy                          string
	CreationTime, TerminationTime                        wire.Time
	CurrentPlayerSessionCount, MaximumPlayerSessionCount int
	GameProperties                                       []property
	GameSessionData, MatchmakerData                      string
}

func showSession(s session.Session) gameSession {
	shown := gameSession{
		fleetIDs: showFleetID(s.FleetID), address: showAddress(s.Endpoint), GameSessionID: s.FullID(), CreatorID: cmp.Or(s.Settings.Creator, s.Player),
		Name: s.Settings.Name, Status: sessionStatuses[s.State], StatusReason: statusReasons[s.EndRequest], PlayerSessionCreationPolicy: acceptAll,
		CreationTime: wire.Time(s.CreatedAt), TerminationTime: wire.Time(s.EndedAt), MaximumPlayerSessionCount: s.Settings.Seats,
		GameProperties: showProperties(s.Settings.Properties, s.Settings.Options), GameSessionData: s.Settings.Data,
	}
	if s.Closed {
		shown.PlayerSessionCreationPolicy = denyAll
	}
	return shown
}

// showSessions returns one entry for each session, also with an error.
func (c call) showSessions(sessions []session.Session) (shown []gameSession, err error) {
	shown = each(sessions, showSession)
	matches := map[string]ticket.Match{}
	c.Engine.View(func(current *state.State) {
		for i, s := range sessions {
			shown[i].CurrentPlayerSessionCount = current.TakenSeats.Count(s.ID)
			shown[i].Location, shown[i].ComputeName = c.locationName(current, s.Endpoint.Region), current.Machine(s.Node).Offer.Name
			if m, live := current.Matches.Get(s.Match); live {
				matches[m.ID] = m
			}
		}
	})
	for i, s := range sessions {
		if m, live := matches[s.Match]; live {
			shown[i].MatchmakerData = terms.MatchmakerData(new(m.Lineup()))
		} else if shown[i].MatchmakerData, err = c.matchmakerData(s.Match); err != nil {
			break
		}
	}
	return shown, err
}

// matchmakerData is empty for no match, and for one that has been pruned.
func (c call) matchmakerData(matchID string) (string, error) {
	if matchID == "" {
		return "", nil
	}
	m, err := byID[ticket.Match](c.stored(), nil, matchID)
	if fault.NotFound.Is(err) {
		return "", nil
	}
	return terms.MatchmakerData(new(m.Lineup())), err
}

type describeSessionsInput struct {
	target
	paging
	GameSessionID string `json:"GameSessionId" size:"1..512"`
	StatusFilter  string `oneof:"ACTIVE|ACTIVATING|TERMINATED|TERMINATING|ERROR"`
}

type sessionList struct {
	GameSessions []gameSession
	NextToken    string
}

// findSessions puts the newest first, so that a caller who reads one page sees those that run.
func (c call) findSessions(in describeSessionsInput) (sessions []session.Session, next string, err error) {
	var f fleet.Fleet
	region := regionName(in.Location)
	switch {
	case in.FleetID+in.AliasID != "":
		c.Engine.View(func(s *state.State) { f, region, err = c.resolve(s, in.target) })
	case in.GameSessionID == "":
		err = fault.Invalid.Errorf("give one of FleetId, AliasId and GameSessionId")
	}
	query := store.Query{Parent: f.ID, NewestFirst: true}
	if in.GameSessionID != "" && err == nil {
		var s session.Session
		s, err = c.stored().session(in.GameSessionID)
		if f.ID == "" && in.StatusFilter+region+in.NextToken == "" {
			return []session.Session{s}, "", err
		}
		query.ID = s.ID
	}
	only, exists := keyOf(sessionStatuses, in.StatusFilter)
	switch {
	case err != nil || in.StatusFilter != "" && !exists:
		return nil, "", err
	case exists && len(session.Lifecycle[only]) > 0:
		query.State, query.LiveOnly = string(only), true
	}
	return scan(c, in.paging, query, func(s session.Session) bool {
		return (region == "" || region == s.Endpoint.Region) && (!exists || sessionStatuses[s.State] == in.StatusFilter)
	})
}

func (c call) describeGameSessions(in describeSessionsInput) (out sessionList, err error) {
	var sessions []session.Session
	if sessions, out.NextToken, err = c.findSessions(in); err == nil {
		out.GameSessions, err = c.showSessions(sessions)
	}
	return out, err
}

type sessionDetail struct {
	GameSession      gameSession
	ProtectionPolicy string
}

type sessionDetails struct {
	GameSessionDetails []sessionDetail
	NextToken          string
}

func protectionPolicy(expendable bool) string {
	if expendable {
		return noProtection
	}
	return fullProtection
}

func (c call) describeGameSessionDetails(in describeSessionsInput) (sessionDetails, error) {
	sessions, next, err := c.findSessions(in)
	if err != nil {
		return sessionDetails{}, err
	}
	shown, err := c.showSessions(sessions)
	details := make([]sessionDetail, len(shown))
	for i := range shown {
		details[i] = sessionDetail{shown[i], protectionPolicy(sessions[i].Expendable)}
	}
	return sessionDetails{details, next}, err
}

type searchInput struct {
	target
	paging
	FilterExpression string `size:"1..1024"`
	SortExpression   string `size:"1..1024"`
}

func (c call) searchGameSessions(in searchInput) (out sessionList, err error) {
	query, err := search.Compile(in.FilterExpression, in.SortExpression)
	if err != nil {
		return out, err
	}
	var sessions []session.Session
	c.Engine.View(func(s *state.State) {
		var f fleet.Fleet
		var region string
		if f, region, err = c.resolve(s, in.target); err == nil {
			sessions, out.NextToken, err = query.Page(s, f.ID, region, in.NextToken, min(in.size(), maxSearchPage))
		}
	})
	if err == nil {
		out.GameSessions, err = c.showSessions(sessions)
	}
	return out, err
}
