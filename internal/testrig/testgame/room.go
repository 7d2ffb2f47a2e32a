package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/sdk/gameserver"
)

// This file holds the verbs about a match, which differ between the SDKs.

type lineup struct {
	ID    string
	Teams map[string][]string
}

func (n *native) room(verb, argument string) (any, error) {
	result, err := roomOf(context.Background(), n.current.Load(), verb, argument)
	return result, withReason(err)
}

func roomOf(ctx context.Context, session *gameserver.Session, verb, argument string) (any, error) {
	switch verb {
	case "report":
		var reports []gameserver.Report
		for field := range strings.FieldsSeq(argument) {
			player, state, _ := strings.Cut(field, "=")
			reports = append(reports, gameserver.Report{Player: player, State: gameserver.PlayerState(state)})
		}
		return session.ReportPlayers(ctx, reports...)
	case "backfill":
		backfill := gameserver.Backfill{Open: argument != "close"}
		if seats, err := strconv.Atoi(argument); err == nil {
			backfill.Seats = &seats
		}
		return session.SetBackfill(ctx, backfill)
	case "roster":
		return session.Roster(ctx)
	case "kick":
		player, reason, _ := strings.Cut(argument, " ")
		return session.Kick(ctx, player, reason)
	case "kicks":
		return session.Kicks(), nil
	case "match":
		match, _ := session.Match()
		shown := lineup{ID: match.ID, Teams: map[string][]string{}}
		for _, team := range match.Teams {
			for _, p := range team.Players {
				shown.Teams[team.Name] = append(shown.Teams[team.Name], p.ID)
			}
		}
		return shown, nil
	}
	return nil, errors.New("unknown verb " + verb)
}

type matchmakerData struct {
	MatchID, MatchmakingConfigurationArn, AutoBackfillTicketID string
	Teams                                                      []struct {
		Name    string
		Players []struct {
			PlayerID   string
			Attributes map[string]struct {
				AttributeType  string
				ValueAttribute any
			}
		}
	}
}

// matchmakerData returns the latest that was pushed.
func (g *gameLift) matchmakerData() (data matchmakerData, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	text := g.current.Load().MatchmakerData
	if len(g.updates) > 0 {
		text = g.updates[len(g.updates)-1].GameSession.MatchmakerData
	}
	return data, json.Unmarshal([]byte(text), &data)
}

func (g *gameLift) room(verb, argument string) (any, error) {
	switch {
	case verb == "connections":
		return g.dialled.Load(), nil
	case g.current.Load() == nil:
		return nil, errors.New("no session has come")
	}
	data, err := g.matchmakerData()
	request := map[string]any{"GameSessionArn": g.current.Load().GameSessionID, "MatchmakingConfigurationArn": data.MatchmakingConfigurationArn}
	switch verb {
	case "match":
		shown := lineup{ID: data.MatchID, Teams: map[string][]string{}}
		for _, team := range data.Teams {
			for _, p := range team.Players {
				shown.Teams[team.Name] = append(shown.Teams[team.Name], p.PlayerID)
			}
		}
		return shown, err
	case "updates":
		g.mu.Lock()
		defer g.mu.Unlock()
		var updates []string
		for _, update := range g.updates {
			updates = append(updates, update.UpdateReason+" "+update.BackfillTicketID)
		}
		return updates, nil
	case "start-backfill":
		// The argument is a ticket id, or "-" for none, and the players who are still there.
		fields := strings.Fields(argument)
		request["TicketId"], request["Players"] = strings.Trim(fields[0], "-"), data.seated(fields[1:])
		reply, err := g.call("StartMatchBackfill", request)
		return reply.TicketID, err
	case "stop-backfill":
		request["TicketId"] = cmp.Or(argument, data.AutoBackfillTicketID)
		_, err := g.call("StopMatchBackfill", request)
		return nil, err
	}
	return nil, errors.New("unknown verb " + verb)
}

// seated turns players of the match back into those of a request, as a game does.
func (data matchmakerData) seated(ids []string) (players []map[string]any) {
	fields := map[string]string{"DOUBLE": "N", "STRING": "S", "STRING_LIST": "SL", "STRING_DOUBLE_MAP": "SDM"}
	for _, team := range data.Teams {
		for _, p := range team.Players {
			attributes := map[string]any{}
			for name, a := range p.Attributes {
				attributes[name] = map[string]any{"AttrType": a.AttributeType, fields[a.AttributeType]: a.ValueAttribute}
			}
			if slices.Contains(ids, p.PlayerID) {
				players = append(players, map[string]any{"PlayerId": p.PlayerID, "Team": team.Name, "PlayerAttributes": attributes, "LatencyInMs": nil})
			}
		}
	}
	return players
}
