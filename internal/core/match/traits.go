package match

import "github.com/berth/berth/internal/core/flexmatch"

// traits is what is known of an expression before any player is.
type traits struct {
	// mayRise and mayFall say how an item that is there can change as players join: a number in its value,
	// a string list by gaining or losing strings. Further items may appear in any case.
	mayRise, mayFall bool
	// path is the path that the expression starts from, and nil for a literal.
	path *expr
	// perPlayer is set if there is one item for each player of the path.
	perPlayer bool
	// teamBlind is set if the items do not depend on who is in which team. Their grouping may.
	teamBlind bool
	// solo is set if no innermost list can have more than one item.
	solo bool

	// shows holds the teams whose players' own values are all among the items.
	shows teamSet
	// viaSolo is set if shows relies on teams having one player at most.
	viaSolo bool
	// top and bottom are set if the highest and the lowest value of the match are among the items.
	top, bottom bool
}

// pathTraits takes the most players that each team has at any stage.
func pathTraits(e *expr, largest []int) traits {
	t := traits{path: e, perPlayer: e.op != flexmatch.OpTeams, solo: e.op != flexmatch.OpTeams, shows: setOfTeams(e.teams)}
	for _, team := range e.teams {
		t.solo = t.solo && largest[team] <= 1
	}
	whole := t.shows.len() == len(largest)
	t.top, t.bottom = whole, whole
	t.teamBlind = e.op == flexmatch.OpTeams || whole && len(e.teams) == len(largest)
	return t
}

func callTraits(e *expr, teams int) traits {
	from := e.argument
	// A function of each team's list tells the teams apart.
	t := traits{path: from.path, mayRise: true, mayFall: true, teamBlind: from.teamBlind && (from.shape.Depth < 2 || teams == 1)}
	switch {
	case e.op == flexmatch.OpFlatten && from.shape.Depth == 2:
		t = from.traits
		t.solo = false
	case e.op == flexmatch.OpFlatten:
		t.mayFall = from.mayFall
	case e.op == flexmatch.OpCount && from.shape.Item == flexmatch.StringList:
		t.mayRise, t.mayFall, t.perPlayer, t.teamBlind, t.solo = from.mayRise, from.mayFall, from.perPlayer, from.teamBlind, from.solo
	case e.op == flexmatch.OpCount:
		t.mayFall = false
	case e.op == flexmatch.OpSetIntersection:
		t.mayRise = from.mayRise || from.shape == flexmatch.Shape{Item: flexmatch.String, Depth: 2}
	case from.solo && e.op != flexmatch.OpStddev:
		t.shows, t.viaSolo, t.top, t.bottom = from.shows, true, from.top, from.bottom
		// The sum of an empty team is an item already, and changes when its player comes.
		if e.op != flexmatch.OpSum {
			t.mayRise, t.mayFall = from.mayRise, from.mayFall
		}
	case e.op == flexmatch.OpMax:
		t.mayFall, t.top, t.viaSolo = from.mayFall, from.top, from.viaSolo
	case e.op == flexmatch.OpMin:
		t.mayRise, t.bottom, t.viaSolo = from.mayRise, from.bottom, from.viaSolo
	}
	return t
}
