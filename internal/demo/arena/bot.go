package arena

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// botSkip lets a bot look six times a second, which is about as quick as a person, and cheap.
const botSkip = 4

// Play takes a seat on the server at url as a bot, and plays until the match ends. Ending ctx leaves it early.
func Play(ctx context.Context, url, seat string) error {
	conn, _, err := websocket.Dial(ctx, url, nil)
	if err != nil {
		return err
	}
	defer conn.CloseNow()
	b := newBot(rand.New(rand.NewPCG(rand.Uint64(), 0)))
	err = send(ctx, conn, hello{Seat: seat, Skip: botSkip})
	for err == nil {
		var next message
		switch err = wsjson.Read(ctx, conn, &next); {
		case next.Welcome != nil:
			b.id = next.Welcome.You
		case next.Frame != nil:
			err = send(ctx, conn, b.decide(next.Frame))
		case next.Ending != nil && next.Ending.Cause == "refused":
			return errors.New(next.Ending.Text)
		case next.Ending != nil:
			return nil
		}
	}
	return err
}

// bot runs well below full speed, so that a person can beat it.
type bot struct {
	random *rand.Rand
	id     int
	// greed is how many coins it gathers before it runs home.
	greed int
	pace  float64
}

func newBot(random *rand.Rand) *bot {
	return &bot{random: random, greed: 3 + random.IntN(4), pace: 0.55 + 0.15*random.Float64()}
}

func (b *bot) decide(f *frame) input {
	index := slices.IndexFunc(f.Players, func(p playerView) bool { return p.ID == b.id })
	if index < 0 {
		return input{}
	}
	me := f.Players[index]
	target, dash := b.choose(f, me)
	direction := target.minus(me.at()).unit().times(b.pace)
	return input{X: hundredths(direction.x), Y: hundredths(direction.y), Dash: dash}
}

func (b *bot) choose(f *frame, me playerView) (target vector, dash bool) {
	const dashReach, lastCall = 16, 3
	home := bases[me.Team]
	if me.Carried >= b.greed || me.Carried > 0 && f.Left < lastCall {
		return home, false
	}
	for _, rival := range f.Players {
		if rival.Team != me.Team && rival.Carried >= 2 && me.Charge == 1 && me.at().to(rival.at()) < dashReach && b.random.IntN(4) == 0 {
			return rival.at(), true
		}
	}
	target, best := home, math.Inf(1)
	for _, c := range f.Coins {
		cost := me.at().to(c.at())
		// It leaves a coin to whoever is nearer, unless there is no other.
		if slices.ContainsFunc(f.Players, func(p playerView) bool { return p.at().to(c.at()) < cost }) {
			cost += side / 4
		}
		if cost < best {
			target, best = c.at(), cost
		}
	}
	return target, false
}
