package arena

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/berth/berth/internal/core/coretest"
)

func TestMain(m *testing.M) { coretest.Main(m) }

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func (g *game) steps(count int) {
	for range count {
		g.step()
	}
}

// duel is a round that has just started, with nobody near a coin.
func duel(secondTeam string) (g *game, a, b *player) {
	g = newGame(seeded(1))
	a, b = g.join("a", "teal", true), g.join("b", secondTeam, true)
	g.steps(countdownTicks)
	g.coins, a.at, b.at = nil, vector{40, 50}, vector{55, 50}
	return g, a, b
}

func checkInvariants(t interface{ Fatalf(string, ...any) }, g *game) {
	coins := len(g.coins) + g.score[0] + g.score[1]
	for _, p := range g.players {
		if coins += p.carried; p.at != p.at.inField() || p.carried > mostCarried || p.velocity.length() > dashSpeed+1e-9 {
			t.Fatalf("a player is out of bounds: %+v", p)
		}
	}
	for _, c := range g.coins {
		if c.at != c.at.inField() {
			t.Fatalf("a coin is out of reach: %+v", c)
		}
	}
	if coins != g.minted || g.length > 0 && g.tick > g.length {
		t.Fatalf("%d coins of %d are left, at tick %d of %d", coins, g.minted, g.tick, g.length)
	}
	if _, err := json.Marshal(g.frame()); err != nil {
		t.Fatalf("the frame cannot be sent: %v", err)
	}
}

func TestNoCoinIsLostAndNobodyLeavesTheField(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := newGame(seeded(rapid.Uint64().Draw(t, "seed")))
		somebody := func(t *rapid.T) *player {
			if len(g.players) == 0 {
				t.Skip("nobody is in")
			}
			return g.players[rapid.IntRange(0, len(g.players)-1).Draw(t, "player")]
		}
		t.Repeat(map[string]func(*rapid.T){
			"join": func(t *rapid.T) {
				g.join("p", rapid.SampledFrom([]string{"teal", "coral", ""}).Draw(t, "team"), rapid.Bool().Draw(t, "bot"))
			},
			"leave": func(t *rapid.T) { g.leave(somebody(t)) },
			"steer": func(t *rapid.T) {
				g.steer(somebody(t), input{X: rapid.Float64().Draw(t, "x"), Y: rapid.Float64().Draw(t, "y"), Dash: rapid.Bool().Draw(t, "dash")})
			},
			"play": func(t *rapid.T) { playAsBots(g, rapid.IntRange(1, 200).Draw(t, "ticks")) },
			"wait": func(t *rapid.T) { g.steps(rapid.IntRange(1, 100).Draw(t, "ticks")) },
			"":     func(t *rapid.T) { checkInvariants(t, g) },
		})
	})
}

func playAsBots(g *game, ticks int) {
	var bots []*bot
	for i, p := range g.players {
		bots = append(bots, newBot(g.random))
		bots[i].id = p.id
	}
	for tick := range ticks {
		if tick%(botSkip+1) == 0 {
			now := g.frame()
			for i, p := range g.players {
				g.steer(p, bots[i].decide(now))
			}
		}
		g.step()
	}
}

func TestBotsScoreForBothTeams(t *testing.T) {
	for seed := range uint64(10) {
		g := newGame(seeded(seed))
		for range 4 {
			g.join("bot", "", true)
		}
		if playAsBots(g, countdownTicks+shortRound); !g.over() || len(g.team(0)) != 2 || min(g.score[0], g.score[1]) < 3 {
			t.Errorf("seed %d: %v at tick %d", seed, g.score, g.tick)
		}
	}
}

func TestCoinsCountOnlyInTheOwnBase(t *testing.T) {
	g, a, _ := duel("coral")
	g.coins = []coin{{at: a.at}, {at: a.at}}
	g.step()
	a.at = bases[1]
	if g.step(); a.carried != 2 || g.score != [2]int{} {
		t.Fatalf("in the rivals' base: %d carried, score %v", a.carried, g.score)
	}
	a.at = bases[0]
	if g.step(); a.carried != 0 || a.banked != 2 || g.score != [2]int{2, 0} {
		t.Fatalf("at home: %+v, score %v", a, g.score)
	}
}

func TestADashSpillsOnlyARivalsCoins(t *testing.T) {
	for team, kept := range map[string]int{"coral": 0, "teal": 5} {
		g, a, b := duel(team)
		b.carried = 5
		g.steer(a, input{X: 1, Dash: true})
		if g.steps(dashTicks); b.carried != kept || len(g.coins) != 5-kept || (b.stunned > 0) != (kept == 0) {
			t.Errorf("%s: %+v, with %d coins loose", team, b, len(g.coins))
		}
		if g.steer(a, input{X: 1, Dash: true}); a.dashing > 0 {
			t.Error("a dash needs no rest")
		}
	}
}

func TestCoinsSlowAndALongDirectionDoesNotHasten(t *testing.T) {
	distance := func(x float64, carried int) float64 {
		g, a, _ := duel("coral")
		a.carried = carried
		g.steer(a, input{X: -x})
		g.steps(mintEvery - 1)
		return 40 - a.at.x
	}
	if plain := distance(1, 0); plain <= 0 || math.Abs(distance(math.MaxFloat64, 0)-plain) > 1e-9 || distance(1, mostCarried) >= plain {
		t.Errorf("plain %v, long %v, laden %v", plain, distance(math.MaxFloat64, 0), distance(1, mostCarried))
	}
}

func TestOnlyTheFirstPersonStartsTheRoundOver(t *testing.T) {
	g := newGame(seeded(1))
	if g.steps(2 * fullRound); g.over() {
		t.Fatal("the round ran without a player")
	}
	g.join("bot", "teal", true)
	playAsBots(g, countdownTicks+shortRound-1)
	if g.join("ada", "coral", false); g.tick != -countdownTicks || g.length != fullRound || g.score != [2]int{} {
		t.Fatalf("tick %d of %d, score %v", g.tick, g.length, g.score)
	}
	g.steps(countdownTicks + 1)
	if g.join("bob", "teal", false); g.tick != 1 {
		t.Fatalf("a second person moved the clock to %d", g.tick)
	}
}

func FuzzInput(f *testing.F) {
	for _, seed := range []string{`{"x":1,"y":0,"dash":true}`, `{"x":1.7e308,"y":-1.7e308}`, `{"x":5e-324,"dash":true}`, `null`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var in input
		if json.Unmarshal(text, &in) != nil {
			return
		}
		g, a, _ := duel("coral")
		g.minted = 0
		g.steer(a, in)
		g.steps(dashRest)
		checkInvariants(t, g)
	})
}
