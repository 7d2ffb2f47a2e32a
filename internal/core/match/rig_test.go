package match_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/match"
	"github.com/berth/berth/internal/core/match/matchtest"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// ruleSet holds the JSON between the brackets of each key. In it, SKILLS and TAGS stand for those attributes of all teams.
type ruleSet struct{ teams, rules, algorithm, expansions string }

func (s ruleSet) text() []byte {
	text := fmt.Sprintf(`{"ruleLanguageVersion": "1.0", "playerAttributes": [
		{"name": "skill", "type": "number", "default": 0}, {"name": "level", "type": "number", "default": 0},
		{"name": "mode", "type": "string", "default": "any"}, {"name": "tags", "type": "string_list", "default": []},
		{"name": "maps", "type": "string_number_map", "default": {}}],
		"teams": [%s], "rules": [%s], "algorithm": {%s}, "expansions": [%s]}`, s.teams, s.rules, s.algorithm, s.expansions)
	return []byte(strings.NewReplacer("SKILLS", "teams[*].players.attributes[skill]", "TAGS", "teams[*].players.attributes[tags]").Replace(text))
}

func team(name string, least, most int) string {
	return fmt.Sprintf(`{"name": %q, "minPlayers": %d, "maxPlayers": %d}`, name, least, most)
}

func versus(least, most int) string {
	return team("red", least, most) + "," + team("blue", least, most)
}

func list(items ...string) string { return strings.Join(items, ",") }

// expansion takes pairs of seconds and value.
func expansion(target string, steps ...int) string {
	var written []string
	for step := range slices.Chunk(steps, 2) {
		written = append(written, fmt.Sprintf(`{"waitTimeSeconds": %d, "value": %d}`, step[0], step[1]))
	}
	return fmt.Sprintf(`{"target": %q, "steps": [%s]}`, target, list(written...))
}

func contains(tag, measured, bounds string) string {
	return fmt.Sprintf(`{"name": %[1]q, "type": "collection", "operation": "contains", "referenceValue": %[1]q, "measurements": %q, %s}`, tag, measured, bounds)
}

const (
	near      = `{"name": "near", "type": "batchDistance", "batchAttribute": "skill", "maxDistance": 100}`
	sameMode  = `{"name": "mode", "type": "batchDistance", "batchAttribute": "mode"}`
	fast      = `{"name": "fast", "type": "latency", "maxLatency": 100}`
	fair      = `{"name": "fair", "type": "distance", "measurements": "avg(SKILLS)", "referenceValue": "avg(flatten(SKILLS))", "maxDistance": 10}`
	sharedTag = `{"name": "shared", "type": "collection", "operation": "intersection", "measurements": "flatten(TAGS)", "minCount": 1}`
	sameSize  = `{"name": "size", "type": "comparison", "operation": "=", "measurements": "count(teams[*].players)"}`
	blockList = `{"name": "blocks", "type": "collection", "operation": "reference_intersection_count", "measurements": "flatten(TAGS)",
		"referenceValue": "flatten(teams[*].players[playerId])", "maxCount": 0}`
	monsterRoles = `{"name": "monster", "type": "comparison", "operation": "=", "measurements": "teams[monster].players.attributes[level]", "referenceValue": 1},
		{"name": "hunters", "type": "comparison", "operation": "=", "measurements": "teams[hunters].players.attributes[level]", "referenceValue": 0}`
)

var huntersAndMonster = list(team("hunters", 5, 5), team("monster", 1, 1))

// who describes a player.
type who struct {
	skill, level float64
	mode, team   string
	tags         []string
	maps, pings  numbers
}

type numbers = map[string]float64

func skill(n int) who { return who{skill: float64(n)} }

func tagged(tags ...string) who { return who{tags: tags} }

func party(size int, each who) []who { return slices.Repeat([]who{each}, size) }

// rig is a pool whose every match goes through the plain checker. Each ticket is a microsecond younger than the last.
type rig struct {
	*match.Pool
	t       *testing.T
	rules   *flexmatch.RuleSet
	checker *matchtest.Checker
	options match.Options
	now     time.Time
	tickets map[string]match.Ticket
}

func newRig(t *testing.T, s ruleSet) *rig { return newRigWith(t, s, match.Options{}) }

func newRigWith(t *testing.T, s ruleSet, options match.Options) *rig {
	t.Helper()
	rules, findings := flexmatch.Parse("test", s.text())
	checker, err := matchtest.NewChecker(s.text())
	if err = cmp.Or(findings.Err(), err); err != nil {
		t.Fatal(err)
	}
	return &rig{match.NewPool(rules, options), t, rules, checker, options, epoch, map[string]match.Ticket{}}
}

// ticket names the players after the ticket: a/0, a/1 and so on.
func (r *rig) ticket(id string, players ...who) match.Ticket {
	r.now = r.now.Add(time.Microsecond)
	ticket := match.Ticket{ID: id, CreatedAt: r.now}
	for i, w := range players {
		ticket.Players = append(ticket.Players, flexmatch.Player{ID: fmt.Sprint(id, "/", i), Team: w.team, Latencies: w.pings, Attributes: map[string]flexmatch.Value{
			"skill": {Type: flexmatch.Number, Number: w.skill},
			"level": {Type: flexmatch.Number, Number: w.level},
			"mode":  {Type: flexmatch.String, Text: cmp.Or(w.mode, "any")},
			"tags":  {Type: flexmatch.StringList, List: w.tags},
			"maps":  {Type: flexmatch.StringNumberMap, Map: w.maps},
		}})
	}
	return ticket
}

func (r *rig) put(ticket match.Ticket) {
	r.tickets[ticket.ID] = ticket
	r.Add(ticket)
}

func (r *rig) add(id string, players ...who) { r.put(r.ticket(id, players...)) }

// addAll adds one player for each letter.
func (r *rig) addAll(letters string, player who) {
	for _, letter := range letters {
		r.add(string(letter), player)
	}
}

func (r *rig) backfill(id string, wanted match.Backfill, seated ...who) {
	ticket := r.ticket(id, seated...)
	ticket.Backfill = &wanted
	r.put(ticket)
}

func (r *rig) wait(seconds int) { r.now = r.now.Add(time.Duration(seconds) * time.Second) }

func (r *rig) settle() (all []match.Match) {
	r.t.Helper()
	for more := true; more; {
		var matches []match.Match
		matches, more = r.Match(r.now, match.Slice)
		for _, m := range matches {
			if err := r.checker.Check(m, r.tickets, r.options, r.now); err != nil {
				r.t.Fatalf("%+v: %v", m, err)
			}
		}
		all = append(all, matches...)
	}
	return all
}

// expect settles the pool and wants these matches, each as its sorted tickets, after its backfill ticket and a colon.
func (r *rig) expect(want ...string) []match.Match {
	r.t.Helper()
	matches := r.settle()
	var got []string
	for _, m := range matches {
		var ids []string
		for _, entry := range m.Entries {
			ids = append(ids, entry.Ticket)
		}
		slices.Sort(ids)
		got = append(got, strings.TrimPrefix(m.Backfill+": "+strings.Join(ids, " "), ": "))
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the matches are %q, want %q", got, want)
	}
	return matches
}

// teamsOf returns the newcomers of each team that has any.
func (r *rig) teamsOf(m match.Match) (teams [][]flexmatch.Player) {
	byTeam := map[int][]flexmatch.Player{}
	for _, entry := range m.Entries {
		byTeam[entry.Team] = append(byTeam[entry.Team], r.tickets[entry.Ticket].Players...)
	}
	for _, team := range slices.Sorted(maps.Keys(byTeam)) {
		teams = append(teams, byTeam[team])
	}
	return teams
}

func (r *rig) sizesOf(m match.Match) (sizes []int) {
	for _, players := range r.teamsOf(m) {
		sizes = append(sizes, len(players))
	}
	return sizes
}

// withAndWithoutReserve runs a test twice, since a busy pool may have nothing left for thorough searches.
func withAndWithoutReserve(t *testing.T, s ruleSet, test func(r *rig)) {
	t.Run("with reserve", func(t *testing.T) { test(newRig(t, s)) })
	t.Run("without", func(t *testing.T) {
		r := newRig(t, s)
		r.EmptyReserve()
		test(r)
	})
}
