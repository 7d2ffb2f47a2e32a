package console

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/hosting"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const (
	optionField = "option."
	// spawnPatience is how long the form waits. The placement goes on after that.
	spawnPatience = 10 * time.Second
)

func askSpawn(v *visit, name string) (q question, err error) {
	var f fleet.Fleet
	var regions []string
	v.Engine.View(func(s *state.State) {
		if f, err = hosting.FindFleet(s, v.caller.Project, name); err == nil {
			regions = hosting.KnownRegions(s, f)
		}
	})
	q = question{Title: "Spawn a session in fleet " + name, Fields: []field{
		{Name: "key", Kind: "hidden", Value: rand.Text()},
		{Name: "name", Kind: "text", Label: "Name", Help: "Optional."},
		{Name: "region", Label: "Region", Choices: append([]string{""}, regions...)},
	}}
	for _, key := range words.Keys(f.Spec.Options) {
		option := f.Spec.Options[key]
		asked := field{Name: optionField + key, Kind: "text", Label: "Option " + key, Choices: option.Values}
		if option.Default != nil {
			asked.Value = *option.Default
		}
		if option.Pattern != "" {
			asked.Help = "Has to match " + option.Pattern
		}
		q.Fields = append(q.Fields, asked)
	}
	return q, err
}

func spawn(v *visit, name string) (outcome, error) {
	request := &berthv1.CreatePlacementRequest{Fleet: name, Name: v.value("name"), Region: v.value("region"), Key: v.value("key"), Options: map[string]string{}}
	for field := range v.request.PostForm {
		if key, ok := strings.CutPrefix(field, optionField); ok && v.value(field) != "" {
			request.Options[key] = v.value(field)
		}
	}
	created, err := v.api.CreatePlacement(v.ctx, request)
	if err != nil {
		return outcome{}, err
	}
	switch p := v.awaitPlacement(created.GetPlacement()); {
	case p.GetState() == string(session.Fulfilled):
		return outcome{Text: "A session runs in " + p.GetRegion() + ", at " + addresses(p.GetHost(), p.GetPorts()) + ".", Session: p.GetSession()}, nil
	case p.GetEndTime() == nil:
		return outcome{Text: "The placement is still " + p.GetState() + ". The fleet's page shows how it goes on."}, nil
	default:
		return outcome{}, fault.PlacementFinal.Errorf("no session was made: %s", p.GetReason())
	}
}

// awaitPlacement returns the last that it has seen of a placement.
func (v *visit) awaitPlacement(p *berthv1.Placement) *berthv1.Placement {
	ctx, cancel := context.WithTimeout(v.ctx, spawnPatience)
	defer cancel()
	if updates, err := v.api.WatchPlacement(ctx, &berthv1.WatchPlacementRequest{Id: p.GetId()}); err == nil {
		defer updates.Close()
		for updates.Receive() {
			p = updates.Msg().GetPlacement()
		}
	}
	return p
}
