package rehearsal

import (
	"fmt"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/routing"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/core/world"
)

// effectsOf words changes, by the kind and name of the resource that they belong to. tx is the state after them.
func effectsOf(tx state.Tx, changes []state.Change) map[state.Pair][]string {
	effects, counts := map[state.Pair][]string{}, map[state.Pair]map[string]int{}
	for _, change := range changes {
		key := state.Pair{string(change.Record().Meta().Kind), declarationOf(change.New).name}
		switch after := change.New.(type) {
		case fleet.Fleet:
			if before, existed := change.Old.(fleet.Fleet); existed {
				effects[key] = rolloutEffects(tx, before, after)
			}
		case world.World:
			before, _ := change.Old.(world.World)
			effects[key] = worldEffects(before, after)
		case routing.Alias:
			if before, existed := change.Old.(routing.Alias); existed && before.Spec.Fleet != after.Spec.Fleet {
				effects[key] = []string{aliasEffect(after)}
			}
		default:
			if owner, format := countable(tx, change); format != "" {
				if counts[owner] == nil {
					counts[owner] = map[string]int{}
				}
				counts[owner][format]++
			}
		}
	}
	for owner, formats := range counts {
		for _, format := range words.Keys(formats) {
			effects[owner] = append(effects[owner], fmt.Sprintf(format, formats[format], plural(formats[format])))
		}
	}
	return effects
}

func plural(count int) string {
	if count == 1 {
		return ""
	}
	return "s"
}

// countable returns the format of an effect that may come many times. It takes the count and a plural ending.
func countable(tx state.Tx, change state.Change) (owner state.Pair, format string) {
	ofFleet := func(id string) state.Pair {
		f, _ := tx.Fleets.Get(id)
		return state.Pair{string(record.Fleet), f.Name}
	}
	switch r := change.Record().(type) {
	case fleet.Server:
		before, existed := change.Old.(fleet.Server)
		switch {
		case !existed:
			return ofFleet(r.FleetID), "would start %d server%s"
		case before.State == fleet.Stopping || r.State != fleet.Stopping:
		case before.State == fleet.Hosting:
			return ofFleet(r.FleetID), "would end %d running session%s"
		default:
			return ofFleet(r.FleetID), "would stop %d idle server%s"
		}
	case fleet.Compute:
		if change.New == nil {
			return ofFleet(r.FleetID), "would deregister %d compute%s"
		}
	case session.Placement:
		if r.State == session.Unplaceable {
			return ofFleet(r.FleetID), "would fail %d waiting placement%s"
		}
	case ticket.Ticket:
		if m, _ := tx.Matchmakers.Get(r.MatchmakerID); r.State == ticket.Failed {
			return state.Pair{string(record.Matchmaker), m.Name}, "would fail %d waiting ticket%s that the new rules do not admit"
		}
	}
	return owner, ""
}

func rolloutEffects(tx state.Tx, before, after fleet.Fleet) []string {
	switch {
	case before.Revision != after.Revision && !after.Spec.Anywhere:
		idle, busy := 0, 0
		for server := range tx.ServersByFleet.Scan(after.ID) {
			switch {
			case server.Revision == after.Revision || server.State == fleet.Stopping:
			case server.Idle():
				idle++
			default:
				busy++
			}
		}
		return []string{fmt.Sprintf("would begin a rollout, which replaces %d idle server%s and lets %d session%s finish", idle, plural(idle), busy, plural(busy))}
	case before.Rollout.State == fleet.Halted && after.Rollout.State != fleet.Halted:
		return []string{"would try its halted rollout again"}
	default:
		return nil
	}
}

func aliasEffect(a routing.Alias) string {
	if a.Spec.Fleet == "" {
		return "would refuse every new request"
	}
	return "would send new requests to fleet " + a.Spec.Fleet
}

// worldEffects takes the zero World for a new one.
func worldEffects(before, after world.World) (effects []string) {
	switch {
	case after.Node == "":
		return []string{"would be " + after.Status.Reason}
	case before.Node == "":
		return []string{"would be placed on node " + after.Node}
	}
	if before.Spec.LaunchKey(before.Game) != after.Spec.LaunchKey(after.Game) {
		switch {
		case before.Status.State.Runs():
			effects = append(effects, `would keep running as it is, and restart with the change at its next sleep or at "berth world restart"`)
		case before.Status.Frozen:
			effects = append(effects, "would stop its frozen game, and boot with the change when it next wakes")
		default:
			effects = append(effects, "would take the change at its next boot")
		}
	}
	for _, name := range words.Keys(before.Spec.Ports) {
		if number := before.Spec.Ports[name].Number; number != after.Spec.Ports[name].Number {
			effects = append(effects, fmt.Sprintf("would close port %d, and disconnect the players on it", number))
		}
	}
	return effects
}
