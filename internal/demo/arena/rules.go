// Package arena is Coin Rush, the demo's game: two teams fetch coins to their bases, and knock them out of each other's hands.
// Its server uses Berth only through the public SDK.
package arena

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Times are in ticks, and lengths in hundredths of the square field's side.
const (
	ticksPerSecond = 30
	countdownTicks = 3 * ticksPerSecond
	// Bots alone play a short round, so that there is always something going on.
	shortRound = 15 * ticksPerSecond
	fullRound  = 30 * ticksPerSecond

	side         = 100.0
	baseRadius   = 14.0
	playerRadius = 3.2
	coinRadius   = 1.7

	runSpeed   = 40.0 / ticksPerSecond
	dashSpeed  = 105.0 / ticksPerSecond
	grip       = 0.3
	dashTicks  = 6
	dashRest   = 45
	stunTicks  = 20
	coinWeight = 0.045

	mostCarried = 8
	looseCoins  = 8
	mintEvery   = 10
	// spillTicks keeps a spilled coin in the air, so that it is not picked up on the spot.
	spillTicks = 8
)

// teams are named as in the rule set.
var teams = [2]string{"teal", "coral"}

var bases = [2]vector{{0, side / 2}, {side, side / 2}}

type vector struct{ x, y float64 }

func (v vector) plus(w vector) vector   { return vector{v.x + w.x, v.y + w.y} }
func (v vector) minus(w vector) vector  { return vector{v.x - w.x, v.y - w.y} }
func (v vector) times(f float64) vector { return vector{v.x * f, v.y * f} }
func (v vector) length() float64        { return math.Hypot(v.x, v.y) }
func (v vector) to(w vector) float64    { return w.minus(v).length() }

// unit has length one. The zero vector points right.
func (v vector) unit() vector { return heading(math.Atan2(v.y, v.x)) }

func heading(angle float64) vector { return vector{math.Cos(angle), math.Sin(angle)} }

// inField is the nearest place where a player can stand.
func (v vector) inField() vector {
	const margin = playerRadius
	return vector{min(max(v.x, margin), side-margin), min(max(v.y, margin), side-margin)}
}

type player struct {
	id, team int
	name     string
	bot      bool

	at, velocity, steering, facing vector
	carried, banked                int
	// These count down.
	dashing, resting, stunned int
}

type coin struct {
	id           int
	at, velocity vector
	airborne     int
}

// game is one round. It has no clock and does no I/O.
type game struct {
	random  *rand.Rand
	players []*player
	coins   []coin
	score   [2]int
	// tick is negative during the countdown. The round is over when it reaches length, which is zero until somebody has joined.
	tick, length int
	// joined and minted count players and new coins; lastCoin also spilled ones.
	joined, minted, lastCoin int
}

func newGame(random *rand.Rand) *game { return &game{random: random, tick: -countdownTicks} }

func (g *game) over() bool { return g.length > 0 && g.tick >= g.length }

// join puts a player into the named team, or else the smaller one. A person who finds only bots gets a full round from its start.
func (g *game) join(name, team string, bot bool) *player {
	g.joined++
	p := &player{id: g.joined, name: name, bot: bot, team: slices.Index(teams[:], team)}
	if p.team < 0 {
		p.team = 0
		if len(g.team(1)) < len(g.team(0)) {
			p.team = 1
		}
	}
	onlyBots := !slices.ContainsFunc(g.players, func(other *player) bool { return !other.bot })
	g.players = append(g.players, p)
	switch {
	case !bot && onlyBots:
		g.begin(fullRound)
	case g.length == 0:
		g.begin(shortRound)
	default:
		g.sendHome(p)
	}
	return p
}

func (g *game) team(team int) []*player {
	return slices.DeleteFunc(slices.Clone(g.players), func(p *player) bool { return p.team != team })
}

func (g *game) begin(length int) {
	g.tick, g.length, g.score, g.coins, g.minted = -countdownTicks, length, [2]int{}, nil, 0
	for _, p := range g.players {
		g.sendHome(p)
	}
	for range looseCoins {
		g.mint()
	}
}

func (g *game) sendHome(p *player) {
	inwards, place := bases[1-p.team].minus(bases[p.team]).unit(), slices.Index(g.team(p.team), p)
	at := bases[p.team].plus(inwards.times(baseRadius / 2)).plus(vector{0, float64(place%2)*baseRadius - baseRadius/2})
	*p = player{id: p.id, team: p.team, name: p.name, bot: p.bot, at: at, facing: inwards, steering: p.steering}
}

func (g *game) leave(p *player) {
	g.spill(p)
	g.players = slices.DeleteFunc(g.players, func(other *player) bool { return other == p })
}

// steer takes any input: a longer direction than one is no faster.
func (g *game) steer(p *player, in input) {
	if p.steering = (vector{in.X, in.Y}); p.steering.length() > 1 {
		p.steering = p.steering.unit()
	}
	if p.steering.length() > 0 {
		p.facing = p.steering.unit()
	}
	if in.Dash && g.tick >= 0 && p.resting == 0 && p.stunned == 0 {
		p.dashing, p.resting, p.velocity = dashTicks, dashRest, p.facing.times(dashSpeed)
	}
}

func (g *game) step() {
	if g.length == 0 || g.over() {
		return
	}
	if g.tick++; g.tick <= 0 {
		return
	}
	for _, p := range g.players {
		p.move()
	}
	for i, p := range g.players {
		for _, other := range g.players[:i] {
			g.collide(p, other)
		}
	}
	g.moveCoins()
	for _, p := range g.players {
		if p.at = p.at.inField(); p.at.to(bases[p.team]) < baseRadius {
			g.score[p.team] += p.carried
			p.banked, p.carried = p.banked+p.carried, 0
		}
	}
	if g.tick%mintEvery == 0 && len(g.coins) < looseCoins {
		g.mint()
	}
}

func (p *player) move() {
	switch {
	case p.stunned > 0:
		p.velocity = p.velocity.times(0.85)
	case p.dashing == 0:
		wanted := p.steering.times(runSpeed * (1 - coinWeight*float64(p.carried)))
		p.velocity = p.velocity.plus(wanted.minus(p.velocity).times(grip))
	}
	p.at = p.at.plus(p.velocity)
	p.dashing, p.resting, p.stunned = max(p.dashing-1, 0), max(p.resting-1, 0), max(p.stunned-1, 0)
}

// collide pushes two players apart. If both dash, both are hit.
func (g *game) collide(a, b *player) {
	overlap := 2*playerRadius - a.at.to(b.at)
	if overlap <= 0 {
		return
	}
	towardsB := b.at.minus(a.at).unit()
	a.at, b.at = a.at.minus(towardsB.times(overlap/2)), b.at.plus(towardsB.times(overlap/2))
	aHits, bHits := a.dashing > 0 && a.team != b.team, b.dashing > 0 && a.team != b.team
	if aHits {
		g.hit(b, towardsB)
	}
	if bHits {
		g.hit(a, towardsB.times(-1))
	}
}

func (g *game) hit(p *player, direction vector) {
	if p.stunned == 0 {
		p.stunned, p.dashing, p.velocity = stunTicks, 0, direction.times(dashSpeed*0.8)
		g.spill(p)
	}
}

func (g *game) spill(p *player) {
	for ; p.carried > 0; p.carried-- {
		g.lastCoin++
		velocity := heading(g.random.Float64() * 2 * math.Pi).times(1 + g.random.Float64())
		g.coins = append(g.coins, coin{id: g.lastCoin, at: p.at.inField(), velocity: velocity, airborne: spillTicks})
	}
}

// mint puts a coin somewhere between the bases.
func (g *game) mint() {
	const fromBase, fromWall = baseRadius + 8, 7
	g.minted++
	g.lastCoin++
	at := vector{fromBase + g.random.Float64()*(side-2*fromBase), fromWall + g.random.Float64()*(side-2*fromWall)}
	g.coins = append(g.coins, coin{id: g.lastCoin, at: at})
}

// moveCoins also gives each coin to the nearest player who touches it and can take it.
func (g *game) moveCoins() {
	loose := g.coins[:0]
	for _, c := range g.coins {
		c.at, c.velocity, c.airborne = c.at.plus(c.velocity).inField(), c.velocity.times(0.85), max(c.airborne-1, 0)
		var taker *player
		reach := playerRadius + coinRadius
		for _, p := range g.players {
			if distance := p.at.to(c.at); distance < reach && c.airborne == 0 && p.stunned == 0 && p.carried < mostCarried {
				taker, reach = p, distance
			}
		}
		if taker != nil {
			taker.carried++
		} else {
			loose = append(loose, c)
		}
	}
	g.coins = loose
}
