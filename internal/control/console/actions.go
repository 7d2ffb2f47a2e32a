package console

import (
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	services "github.com/berth/berth/proto/berth/v1/berthv1connect"
)

var actions = map[string]action{
	"spawn":   {label: "Spawn", procedure: services.PlacementServiceCreatePlacementProcedure, ask: askSpawn, run: spawn},
	"scale":   {label: "Scale", procedure: services.FleetServiceScaleFleetProcedure, ask: askScale, run: scale},
	"undo":    {label: "Roll back", procedure: services.FleetServiceUndoRolloutProcedure, destructive: true, ask: askUndo, run: undo},
	"end":     {label: "End", procedure: services.SessionServiceEndSessionProcedure, destructive: true, ask: askEnd, run: end},
	"kick":    {label: "Kick", procedure: services.SessionServiceKickPlayerProcedure, destructive: true, ask: askKick, run: kick},
	"drain":   {label: "Drain", procedure: services.NodeServiceDrainNodeProcedure, destructive: true, ask: askDrain, run: drain},
	"undrain": {label: "Put back", procedure: services.NodeServiceUndrainNodeProcedure, run: undrain},
	"wake":    {label: "Wake", procedure: services.WorldServiceWakeWorldProcedure, run: wake},
	"sleep":   {label: "Sleep", procedure: services.WorldServiceSleepWorldProcedure, run: sleep},
	"start":   {label: "Start", procedure: services.WorldServiceStartWorldProcedure, run: start},
	"promote": {label: "Promote", procedure: services.FleetServicePromoteTemplateProcedure, ask: askPromote, run: promote},
}

func askScale(v *visit, name string) (question, error) {
	found, err := v.api.GetFleet(v.ctx, &berthv1.GetFleetRequest{Name: name})
	return question{
		Title: "Scale fleet " + name,
		Text:  "No session is ended. Applying the fleet's manifest sets both numbers again.",
		Fields: []field{
			{Name: "warm", Kind: "number", Label: "Warm", Value: fmt.Sprint(found.GetFleet().GetWarm()), Help: "Idle servers in each region."},
			{Name: "max", Kind: "number", Label: "Max", Value: fmt.Sprint(found.GetFleet().GetMax()), Help: "Servers in all regions together."},
		},
	}, err
}

func scale(v *visit, name string) (_ outcome, err error) {
	request := &berthv1.ScaleFleetRequest{Name: name}
	if request.Warm, err = v.number("warm"); err == nil {
		request.Max, err = v.number("max")
	}
	if err != nil {
		return outcome{}, err
	}
	scaled, err := v.api.ScaleFleet(v.ctx, request)
	f := scaled.GetFleet()
	return outcome{Text: fmt.Sprintf("Fleet %s keeps %d warm in each region, and runs at most %d.", f.GetName(), f.GetWarm(), f.GetMax()), Warnings: scaled.GetWarnings()}, err
}

func askUndo(v *visit, name string) (question, error) {
	found, err := v.api.GetFleet(v.ctx, &berthv1.GetFleetRequest{Name: name})
	rollout := found.GetFleet().GetRollout()
	return question{
		Title:  "Roll fleet " + name + " back?",
		Text:   fmt.Sprintf("Its idle servers change from version %s to %s. Running sessions finish as they are.", rollout.GetRevision(), rollout.GetPreviousRevision()),
		Fields: []field{{Name: "revision", Kind: "hidden", Value: rollout.GetRevision()}},
	}, err
}

func undo(v *visit, name string) (outcome, error) {
	// A form that is sent twice would roll forward again.
	found, err := v.api.GetFleet(v.ctx, &berthv1.GetFleetRequest{Name: name})
	if err == nil && found.GetFleet().GetRollout().GetRevision() != v.value("revision") {
		err = fault.InUse.Errorf("the fleet's version has changed since this form was shown, so nothing was done")
	}
	if err == nil {
		_, err = v.api.UndoRollout(v.ctx, &berthv1.UndoRolloutRequest{Fleet: name})
	}
	return outcome{Text: "Fleet " + name + " is rolling back."}, err
}

func askEnd(v *visit, id string) (question, error) {
	found, err := v.api.GetSession(v.ctx, &berthv1.GetSessionRequest{Id: id})
	s := found.GetSession()
	return question{
		Title:  "End session " + short(id) + "?",
		Text:   fmt.Sprintf("It is in fleet %s, and has %s. Its server is told to stop.", s.GetFleet(), count(s.GetTakenSeats(), "player")),
		Fields: []field{{Name: "force", Kind: "checkbox", Label: "Kill the server at once"}},
	}, err
}

func end(v *visit, id string) (outcome, error) {
	ended, err := v.api.EndSession(v.ctx, &berthv1.EndSessionRequest{Id: id, Force: v.value("force") != ""})
	if ended.GetSession().GetEndTime() != nil {
		return outcome{Text: "Session " + short(id) + " has ended."}, err
	}
	return outcome{Text: "Session " + short(id) + " is ending."}, err
}

func askKick(v *visit, id string) (question, error) {
	return question{
		Title:  "Kick " + legible(v.value("player")) + "?",
		Text:   "The seat in session " + short(id) + " is freed, and backfill will not bring the player back. Only a game on Berth's SDK is told to disconnect them.",
		Fields: []field{{Name: "reason", Kind: "text", Label: "Reason", Help: "For the player to read. Optional."}},
	}, nil
}

func kick(v *visit, id string) (outcome, error) {
	_, err := v.api.KickPlayer(v.ctx, &berthv1.KickPlayerRequest{Session: id, Player: v.value("player"), Reason: v.value("reason")})
	return outcome{Text: legible(v.value("player")) + " was kicked."}, err
}

func askDrain(v *visit, name string) (question, error) {
	found, err := v.api.GetNode(v.ctx, &berthv1.GetNodeRequest{Name: name})
	return question{
		Title: "Drain node " + name + "?",
		Text:  "It has " + count(found.GetNode().GetServerCount(), "server") + ", of all projects. The idle ones stop, and it gets no new ones. Its worlds stay.",
		Fields: []field{
			{Name: "deadline", Kind: "text", Label: "Deadline", Help: "Such as 10m: running sessions are stopped after this long. Without one they finish."},
			{Name: "reason", Kind: "text", Label: "Reason", Help: "The servers are told it. Optional."},
		},
	}, err
}

func drain(v *visit, name string) (outcome, error) {
	request := &berthv1.DrainNodeRequest{Name: name, Reason: v.value("reason")}
	if text := strings.TrimSpace(v.value("deadline")); text != "" {
		deadline, err := time.ParseDuration(text)
		if err != nil {
			return outcome{}, fault.Invalid.Errorf("the deadline must be a time such as 90s, 10m or 1h, not %s", words.Quote(text))
		}
		request.Deadline = durationpb.New(deadline)
	}
	drained, err := v.api.DrainNode(v.ctx, request)
	return outcome{Text: "Node " + name + " is " + drained.GetNode().GetState() + "."}, err
}

func undrain(v *visit, name string) (outcome, error) {
	_, err := v.api.UndrainNode(v.ctx, &berthv1.UndrainNodeRequest{Name: name})
	return outcome{Text: "Node " + name + " is back in use."}, err
}

func wake(v *visit, name string) (outcome, error) {
	began := time.Now()
	_, err := v.api.WakeWorld(v.ctx, &berthv1.WakeWorldRequest{Name: name})
	return outcome{Text: fmt.Sprintf("World %s is awake, after %s.", name, duration(time.Since(began)))}, err
}

func sleep(v *visit, name string) (outcome, error) {
	_, err := v.api.SleepWorld(v.ctx, &berthv1.SleepWorldRequest{Name: name})
	return outcome{Text: "World " + name + " is asleep."}, err
}

func start(v *visit, name string) (outcome, error) {
	_, err := v.api.StartWorld(v.ctx, &berthv1.StartWorldRequest{Name: name})
	return outcome{Text: "World " + name + " is starting."}, err
}

func askPromote(_ *visit, name string) (question, error) {
	return question{
		Title: "Promote the log template of " + name + "?",
		Text: "Its player sessions will keep worlds awake and count as usage, so first check that they agree with who was really on. " +
			"Fleets roll the change out, and worlds take it up at once. If a manifest declares this game, add players: {promoted: true} there too.",
	}, nil
}

func promote(v *visit, name string) (outcome, error) {
	promoted, err := v.api.PromoteTemplate(v.ctx, &berthv1.PromoteTemplateRequest{Name: name})
	return outcome{Text: "The log template of " + name + " is promoted.", Warnings: promoted.GetWarnings()}, err
}
