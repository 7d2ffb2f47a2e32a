package notify

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/coretest"
	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/manifest"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/notice"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
)

func TestMain(m *testing.M) { coretest.Main(m) }

// No courier runs in these tests, so nothing calls the target.
const target = "notify: {url: 'http://127.0.0.1/events', data: mine},"

var backend = access.Caller{Project: "default"}

// A studio is control's decisions with Announce, on virtual time.
type studio struct {
	*coretest.Control
	heard int
}

func newStudio(t coretest.Failer, queueFields, matchmakerFields string) *studio {
	s := &studio{Control: coretest.New(t)}
	s.Now, s.Finish = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC), Announce
	s.AddNode("paris", "eu", 3)
	set, err := manifest.Parse(manifest.File{Name: "test", Content: fmt.Appendf(nil, `
{kind: Game, name: g, command: [g], ports: {game: tcp}, ready: {sdk: berth}}
---
{kind: Fleet, name: f, game: g, max: 3, seats: 4, seatTimeout: 6s, ackTimeout: 3s}
---
{kind: Queue, name: q, %s destinations: [f]}
---
{kind: Matchmaker, name: m, timeout: 20s, %s rules: '{"ruleLanguageVersion": "1.0", "teams": [{"name": "red", "minPlayers": 2, "maxPlayers": 3}]}'}`,
		queueFields, matchmakerFields)})
	s.Require(err == nil, "%v", err)
	s.Must(func(tx state.Tx) error { _, err := matchmaking.Apply(tx, backend.Project, set); return err })
	return s
}

// enter queues a player under a ticket's name.
func (s *studio) enter(name, player string) {
	_ = s.Do(func(tx state.Tx) error {
		_, err := matchmaking.Queue(tx, backend, "m", []flexmatch.Player{{ID: player}}, ticket.Origin{Name: name})
		return err
	})
}

// pair queues a and b in the tickets A and B, and matches them.
func (s *studio) pair() {
	s.enter("A", "a")
	s.enter("B", "b")
	s.match()
}

// match proposes all that can be matched, in one commit.
func (s *studio) match() {
	_ = s.Do(func(tx state.Tx) error {
		m, _ := matchmaking.Find(tx.State, backend.Project, "m")
		pool, versions := match.NewPool(m.Rules, matchmaking.PoolOptions(tx.State, m)), map[string]int{}
		for t := range matchmaking.Waiting(tx.State, m) {
			if versions[t.ID] = t.Version; t.IsPooled() {
				pool.Add(t.ForPool())
			}
		}
		matches, _ := pool.Match(tx.Now, match.Slice)
		for _, found := range matches {
			matchmaking.Propose(tx, matchmaking.NewProposal(m.ID, m.Rules, found, func(id string) int { return versions[id] }))
		}
		return nil
	})
}

func (s *studio) answer(player string, reject bool) {
	_ = s.Do(func(tx state.Tx) error {
		t, _ := tx.TicketOf(backend.Project, player)
		_, err := matchmaking.Accept(tx, t, matchmaking.Answer{Reject: reject})
		return err
	})
}

func (s *studio) place(request hosting.Request) (p session.Placement) {
	request.Queue, request.Name = "q", "P"
	s.Must(func(tx state.Tx) (err error) { p, err = hosting.Place(tx, backend, request, "", ""); return err })
	return p
}

// playOn runs games that do as they should, or never take a session.
func (s *studio) playOn(d time.Duration, working bool) {
	s.Pass(d, func(seen *exchange.Observed) {
		coretest.Behave(seen)
		seen.Host, seen.Ports = "192.0.2.1", map[string]int{"game": 7777}
		seen.Acknowledged = seen.Acknowledged && working
	})
}

type event[D any] struct {
	Detail D `json:"detail"`
}

func decode[T any](s *studio, text string) (value T) {
	err := json.Unmarshal([]byte(text), &value)
	s.Require(err == nil, "%v in %s", err, text)
	return value
}

// expect compares the details of the events since the last call. In them, $NAME stands for a value that the records hold.
func (s *studio) expect(details ...string) {
	names := []string{"$START", "2026-03-04T05:06:07.000Z"}
	for _, m := range coretest.All[ticket.Match](s.Control) {
		names = append(names, "$MATCH", m.ID)
	}
	for _, p := range slices.Backward(coretest.All[session.Placement](s.Control)) {
		names = append(names, "$PLACEMENT", p.ID, "$END", p.EndedAt.Format("2006-01-02T15:04:05.000Z"), "$WHY", p.Reason, "$SESSION", session.FullID(p.FleetID, p.Session))
	}
	for _, seat := range coretest.All[session.Seat](s.Control) {
		names = append(names, "$SEAT_"+seat.Player, seat.ID)
	}
	news := coretest.All[notice.Notice](s.Control)[s.heard:]
	s.heard += len(news)
	s.Require(len(news) == len(details), "want %d events, got %+v", len(details), news)
	for i, n := range news {
		want := strings.NewReplacer(names...).Replace(`{"customEventData": "mine", ` + details[i] + "}")
		s.Require(reflect.DeepEqual(decode[event[any]](s, n.Body).Detail, decode[any](s, want)), "got  %s\nwant %s", n.Body, want)
	}
}

func (s *studio) skip() { s.heard = len(coretest.All[notice.Notice](s.Control)) }

// about is the part of a detail that lists players, each of whom has a ticket of their own. One is an id and then further keys.
func about(sessionKeys string, players ...string) string {
	var tickets []string
	for i, p := range players {
		players[i] = fmt.Sprintf(`{"playerId": "%s"%s}`, p[:1], p[1:])
		tickets = append(tickets, fmt.Sprintf(`{"ticketId": "%s", "startTime": "$START", "players": [%s]}`, strings.ToUpper(p[:1]), players[i]))
	}
	return fmt.Sprintf(`, "tickets": [%s], "gameSessionInfo": {%s "players": [%s]}`, strings.Join(tickets, ","), sessionKeys, strings.Join(players, ","))
}

const (
	red       = `, "team": "red"`
	yes       = red + `, "accepted": true`
	no        = red + `, "accepted": false`
	searching = `"type": "MatchmakingSearching", "estimatedWaitMillis": "NOT_AVAILABLE"`
	potential = `"type": "PotentialMatchCreated", "matchId": "$MATCH", "ruleEvaluationMetrics": [], `
	answered  = `"type": "AcceptMatch", "matchId": "$MATCH"`
	decided   = `"type": "AcceptMatchCompleted", "matchId": "$MATCH", "acceptance": `
	succeeded = `"type": "MatchmakingSucceeded", "matchId": "$MATCH"`
	cancelled = `"type": "MatchmakingCancelled", "reason": "Cancelled", "ruleEvaluationMetrics": [], "message": `
	fulfilled = `"type": "PlacementFulfilled", "startTime": "$START", "endTime": "$END", "gameSessionArn": "$SESSION",
		"gameSessionRegion": "eu", "ipAddress": "192.0.2.1", "port": "7777", `
)

func TestTheEnvelopeIsEventBridges(t *testing.T) {
	s := newStudio(t, target, target+"queue: q,")
	s.enter("A", "a")
	p := s.place(hosting.Request{})
	s.Must(func(tx state.Tx) error { _, err := hosting.Abort(tx, p); return err })
	for i, source := range [][2]string{{"Matchmaking", "matchmakingconfiguration/m"}, {"Queue Placement", "gamesessionqueue/q"}} {
		n := coretest.All[notice.Notice](s.Control)[i]
		got := decode[map[string]any](s, n.Body)
		delete(got, "detail")
		s.Require(n.URL == "http://127.0.0.1/events" && n.Project == "default" && reflect.DeepEqual(got, map[string]any{
			"version": "0", "id": n.EventID(), "detail-type": "GameLift " + source[0] + " Event", "source": "aws.gamelift", "account": "000000000000",
			"time": "2026-03-04T05:06:07.000Z", "region": session.HomeRegion, "resources": []any{"arn:aws:gamelift:" + session.HomeRegion + ":000000000000:" + source[1]},
		}), "got %+v", n)
	}
}

func TestEventsOfAMatchThatIsAcceptedAndHosted(t *testing.T) {
	s := newStudio(t, target, target+"queue: q, acceptTimeout: 4s,")
	s.pair()
	s.expect(searching+about("", "a"), searching+about("", "b"), potential+`"acceptanceRequired": true, "acceptanceTimeout": 4`+about("", "a"+red, "b"+red))
	s.answer("a", false)
	s.answer("a", false)
	s.expect(answered + about("", "a"+yes, "b"+red))
	s.answer("b", false)
	s.expect(answered+about("", "a"+yes, "b"+yes), decided+`"Accepted"`+about("", "a"+yes, "b"+yes))
	s.playOn(3*time.Second, true)
	s.expect(
		fulfilled+`"placementId": "$PLACEMENT", "placedPlayerSessions": [{"playerId": "a", "playerSessionId": "$SEAT_a"}, {"playerId": "b", "playerSessionId": "$SEAT_b"}]`,
		succeeded+about(`"gameSessionArn": "$SESSION", "ipAddress": "192.0.2.1", "port": 7777,`, "a"+yes+`, "playerSessionId": "$SEAT_a"`, "b"+yes+`, "playerSessionId": "$SEAT_b"`),
	)
}

func TestEventsOfAMatchThatIsRejected(t *testing.T) {
	s := newStudio(t, "", target+"fleet: f, acceptTimeout: 4s,")
	s.pair()
	s.answer("a", false)
	s.skip()
	s.answer("b", true)
	s.expect(
		answered+about("", "a"+yes, "b"+no), decided+`"Rejected"`+about("", "a"+yes, "b"+no),
		cancelled+`"one of its players rejected the match"`+about("", "b"), searching+about("", "a"),
	)
}

func TestEventsOfAMatchThatIsNotAcceptedInTime(t *testing.T) {
	s := newStudio(t, "", target+"fleet: f, acceptTimeout: 4s,")
	s.pair()
	s.answer("a", false)
	s.skip()
	s.RestartControl()
	s.expect()
	s.playOn(5*time.Second, true)
	s.expect(
		decided+`"TimedOut"`+about("", "a"+yes, "b"+red), searching+about("", "a"),
		cancelled+`"its players had not accepted the match when it fell through: not every player accepted the match in time"`+about("", "b"),
	)
	s.playOn(20*time.Second, true)
	s.expect(`"type": "MatchmakingTimedOut", "reason": "TimedOut", "message": "no match within 20s", "ruleEvaluationMetrics": []` + about("", "a"))
}

func TestEventsOfAStandaloneMatch(t *testing.T) {
	s := newStudio(t, "", target+"standalone: true,")
	s.pair()
	s.expect(
		searching+about("", "a"), searching+about("", "b"),
		potential+`"acceptanceRequired": false, "acceptanceTimeout": 0`+about("", "a"+red, "b"+red), succeeded+about("", "a"+red, "b"+red),
	)
}

func TestEventsOfAMatchThatCannotBeHosted(t *testing.T) {
	s := newStudio(t, target, target+"queue: q,")
	s.pair()
	s.skip()
	s.playOn(time.Minute, false)
	s.expect(
		`"type": "PlacementFailed", "placementId": "$PLACEMENT", "startTime": "$START", "endTime": "$END"`,
		`"type": "MatchmakingFailed", "matchId": "$MATCH", "reason": "UNEXPECTED_ERROR", "message": "the match could not be hosted: $WHY"`+about("", "a"+red, "b"+red),
	)
}

func TestADeletedMatchmakerStillTellsOfTheTicketsThatItCancels(t *testing.T) {
	s := newStudio(t, "", target+"fleet: f,")
	s.enter("A", "a")
	s.skip()
	s.Must(func(tx state.Tx) error { return matchmaking.Delete(tx, backend.Project, "m") })
	s.expect(cancelled + `"the matchmaker was deleted"` + about("", "a"))
}

func TestEventsOfPlacements(t *testing.T) {
	const ended = `"placementId": "P", "startTime": "$START", "endTime": "$END", "type": `
	s := newStudio(t, target, "fleet: f,")
	s.Agents["paris"].Offer.DNSName = "paris.example.com"
	s.Connect("paris")
	s.place(hosting.Request{Party: []session.Guest{{Player: "a"}}})
	s.playOn(3*time.Second, true)
	s.expect(fulfilled + `"placementId": "P", "dnsName": "paris.example.com", "placedPlayerSessions": [{"playerId": "a", "playerSessionId": "$SEAT_a"}]`)

	s = newStudio(t, target, "fleet: f,")
	s.place(hosting.Request{Timeout: 2 * time.Second})
	s.Pass(3*time.Second, nil)
	s.expect(ended + `"PlacementTimedOut"`)

	s = newStudio(t, target, "fleet: f,")
	s.place(hosting.Request{})
	s.Must(func(tx state.Tx) error { hosting.DeleteQueue(tx, tx.Queues.OfProject(backend.Project)[0]); return nil })
	s.expect(ended + `"PlacementCancelled"`)
}

func TestWithoutATargetNothingIsStoredOrAllocated(t *testing.T) {
	s := newStudio(t, "", "queue: q,")
	s.Finish = func(tx state.Tx) {
		allocations := testing.AllocsPerRun(10, func() { Announce(tx) })
		s.Require(allocations == 0, "%v allocations for %d changes", allocations, len(tx.Changes()))
	}
	s.pair()
	s.playOn(3*time.Second, true)
	s.Require(s.State.Seats.Len() == 2, "the match was not hosted")
	s.expect()
}

// follows says which events may come next for a ticket, after each that does not end it.
var follows = map[string][]string{
	"":                      {"MatchmakingSearching"},
	"MatchmakingSearching":  {"PotentialMatchCreated", "MatchmakingTimedOut", "MatchmakingCancelled"},
	"PotentialMatchCreated": {"MatchmakingSucceeded", "MatchmakingFailed"},
	"offered":               {"AcceptMatch", "AcceptMatchCompleted"},
	"AcceptMatch":           {"AcceptMatch", "AcceptMatchCompleted"},
	"AcceptMatchCompleted":  {"MatchmakingSearching", "MatchmakingCancelled"},
	"accepted":              {"MatchmakingSucceeded", "MatchmakingFailed", "MatchmakingSearching"},
}

func TestEveryTicketsEventsTellItsStoryThroughAnyMixOfCallsAndFaults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newStudio(t, "", target+coretest.Pick(t, []string{"standalone: true,", "fleet: f,", "queue: q, backfill: true,"})+coretest.Pick(t, []string{"", "acceptTimeout: 4s,"}))
		players := rapid.StringMatching("[a-e]")
		t.Repeat(map[string]func(*rapid.T){
			"enter":  func(t *rapid.T) { s.enter("", players.Draw(t, "player")) },
			"match":  func(t *rapid.T) { s.enter("", players.Draw(t, "player")); s.match() },
			"answer": func(t *rapid.T) { s.answer(players.Draw(t, "player"), rapid.Bool().Draw(t, "reject")) },
			"accept": func(*rapid.T) {
				for _, player := range "abcde" {
					s.answer(string(player), false)
				}
			},
			"cancel": func(t *rapid.T) {
				chosen := coretest.Pick(t, slices.Collect(s.State.Tickets.All()))
				_ = s.Do(func(tx state.Tx) error { _, err := matchmaking.Cancel(tx, chosen); return err })
			},
			"end a session": func(t *rapid.T) {
				chosen := coretest.Pick(t, slices.Collect(s.State.Sessions.All()))
				_ = s.Do(func(tx state.Tx) error { _, err := hosting.EndSession(tx, chosen, false); return err })
			},
			"play":    func(t *rapid.T) { s.playOn(3*time.Second, rapid.Bool().Draw(t, "working")) },
			"fail":    func(*rapid.T) { s.FailCommit = true },
			"restart": func(*rapid.T) { s.RestartControl(); s.Connect("paris") },
		})
		s.checkStories()
	})
}

func (s *studio) checkStories() {
	type detail struct {
		Type, Acceptance   string
		AcceptanceRequired bool
		Tickets            []ticketInfo
	}
	last := map[string]string{}
	for _, n := range coretest.All[notice.Notice](s.Control) {
		d := decode[event[detail]](s, n.Body).Detail
		for _, listed := range d.Tickets {
			t := coretest.Find[ticket.Ticket](s.Control, listed.ID)
			if t.ID == "" {
				continue // automatic backfill tickets share a name
			}
			s.Require(slices.Contains(follows[last[t.ID]], d.Type), "%s after %q: %s", t.ID, last[t.ID], n.Body)
			s.Require(slices.Contains(n.Subjects, t.ID) && slices.Contains(n.Subjects, t.Players[0].ID), "it could overtake: %+v", n)
			switch last[t.ID] = d.Type; {
			case d.AcceptanceRequired:
				last[t.ID] = "offered"
			case d.Acceptance == "Accepted":
				last[t.ID] = "accepted"
			case d.Type == "MatchmakingSucceeded":
				s.Require(listed.Players[0].Seat == t.Seats[t.Players[0].ID] && strings.Contains(n.Body, t.Session), "%+v was told as %s", t, n.Body)
			}
		}
	}
	endings := map[ticket.State][]string{
		ticket.Searching: {"MatchmakingSearching"}, ticket.Offered: {"offered", "AcceptMatch"}, ticket.Placing: {"PotentialMatchCreated", "accepted"},
		ticket.Completed: {"MatchmakingSucceeded"}, ticket.Cancelled: {"MatchmakingCancelled"}, ticket.TimedOut: {"MatchmakingTimedOut"}, ticket.Failed: {"MatchmakingFailed"},
	}
	for _, t := range coretest.All[ticket.Ticket](s.Control) {
		s.Require(t.IsAutomatic() || slices.Contains(endings[t.State], last[t.ID]), "the last word on %+v is %q", t, last[t.ID])
	}
}
