package arena

import "math"

// The protocol is JSON over a WebSocket. A client sends a hello, and then inputs. The server
// sends messages: a welcome, frames, and last an ending. A client that is turned away gets only the ending.

// maxClientMessage bounds a hello and an input, in bytes.
const maxClientMessage = 512

type hello struct {
	Seat string `json:"seat"`
	// Skip is how many frames to leave out after each one.
	Skip int `json:"skip,omitempty"`
}

// input is the direction to run in, until the next.
type input struct {
	X    float64 `json:"x"`
	Y    float64 `json:"y"`
	Dash bool    `json:"dash,omitempty"`
}

// message has one of its fields.
type message struct {
	Welcome *welcome `json:"welcome,omitempty"`
	Frame   *frame   `json:"frame,omitempty"`
	Ending  *ending  `json:"ending,omitempty"`
}

type welcome struct {
	You          int       `json:"you"`
	Teams        [2]string `json:"teams"`
	Side         float64   `json:"side"`
	BaseRadius   float64   `json:"baseRadius"`
	PlayerRadius float64   `json:"playerRadius"`
	CoinRadius   float64   `json:"coinRadius"`
	MostCarried  int       `json:"mostCarried"`
}

type frame struct {
	// Countdown and Left are the seconds until the round starts, and those that it still lasts.
	Countdown float64      `json:"countdown"`
	Left      float64      `json:"left"`
	Score     [2]int       `json:"score"`
	Players   []playerView `json:"players"`
	Coins     []spot       `json:"coins"`
}

type spot struct {
	ID int     `json:"id"`
	X  float64 `json:"x"`
	Y  float64 `json:"y"`
}

type playerView struct {
	spot
	Name    string `json:"name"`
	Team    int    `json:"team"`
	Carried int    `json:"carried"`
	Banked  int    `json:"banked"`
	// Charge rises from 0 after a dash to 1, when the next is possible.
	Charge  float64 `json:"charge"`
	Dashing bool    `json:"dashing,omitempty"`
	Stunned bool    `json:"stunned,omitempty"`
}

type ending struct {
	// Cause is finished, kicked, stopped or refused.
	Cause string `json:"cause"`
	// Text is for the player to read. A finished round has none.
	Text  string `json:"text,omitempty"`
	Score [2]int `json:"score"`
}

func welcomeFor(p *player) *welcome {
	return &welcome{You: p.id, Teams: teams, Side: side, BaseRadius: baseRadius, PlayerRadius: playerRadius, CoinRadius: coinRadius, MostCarried: mostCarried}
}

func hundredths(value float64) float64 { return math.Round(value*100) / 100 }

func spotOf(id int, at vector) spot { return spot{ID: id, X: hundredths(at.x), Y: hundredths(at.y)} }

func (s spot) at() vector { return vector{s.X, s.Y} }

func (g *game) frame() *frame {
	seconds := func(ticks int) float64 { return hundredths(float64(ticks) / ticksPerSecond) }
	f := &frame{Countdown: seconds(max(-g.tick, 0)), Left: seconds(g.length - max(g.tick, 0)), Score: g.score, Players: []playerView{}, Coins: []spot{}}
	for _, p := range g.players {
		f.Players = append(f.Players, playerView{
			spot: spotOf(p.id, p.at), Name: p.name, Team: p.team, Carried: p.carried, Banked: p.banked,
			Charge: hundredths(1 - float64(p.resting)/dashRest), Dashing: p.dashing > 0, Stunned: p.stunned > 0,
		})
	}
	for _, c := range g.coins {
		f.Coins = append(f.Coins, spotOf(c.id, c.at))
	}
	return f
}
