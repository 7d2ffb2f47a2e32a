// Package dialect tells a server browser's queries from players in the games' own protocols, and answers
// queries from stored replies. It does no I/O, and all its input is untrusted.
package dialect

import (
	"bytes"

	"github.com/berth/berth/internal/core/game"
)

// MaxReplyBytes bounds a status reply. Minecraft's is the longest, with its icon.
const MaxReplyBytes = 128 << 10

// Kind is what a client has shown itself to be.
type Kind string

// The kinds.
const (
	// Undecided has not said enough yet.
	Undecided Kind = ""
	// Query is a server browser.
	Query Kind = "query"
	// Knock is how both a server browser and a player begin, and only the game can answer it.
	Knock Kind = "knock"
	// Player wants to join.
	Player Kind = "player"
	// Unknown is none of those. It wakes nothing, but is a player if the game talks to it.
	Unknown Kind = "unknown"
)

// Question is one request of a server browser.
type Question struct {
	// Reply names the stored reply without which there is no answer. It is empty if none can be stored.
	Reply string
	// Last says that the game would close the connection after its answer.
	Last bool
	// echo is the whole answer, and challenge a part of it.
	echo, challenge []byte
}

// Answer returns what the game would say, given the stored reply.
func (q Question) Answer(stored []byte) []byte {
	switch {
	case len(q.echo) > 0:
		return q.echo
	case len(q.challenge) > 0:
		return withChallenge(stored, q.challenge)
	default:
		return stored
	}
}

// Reply is a game's status, in the form in which it is stored.
type Reply struct {
	Name    string
	Content []byte
}

// ReadDatagram classifies one datagram of a client. The question refers to datagram.
func ReadDatagram(spoken game.Dialect, datagram []byte) (Kind, Question) {
	switch spoken {
	case game.Quake3:
		return readQuake3(datagram)
	case game.Source:
		return readSource(datagram), Question{}
	case game.Teeworlds:
		return readTeeworlds(datagram), Question{}
	case game.OpenTTD:
		return Query, Question{}
	case game.Minecraft:
		return readMinecraftDatagram(datagram), Question{}
	default:
		return Player, Question{}
	}
}

// AnswersQuery reports whether a game's datagram is one that a server browser gets.
func AnswersQuery(spoken game.Dialect, datagram []byte) bool {
	switch spoken {
	case game.Quake3:
		return quake3ReplyName(datagram) != ""
	case game.Teeworlds:
		kind := readTeeworlds(datagram)
		return kind == Query || kind == Knock
	default:
		return false
	}
}

// ReadReply finds a whole status reply in a game's datagram, or at the start of its stream. The reply is a copy.
func ReadReply(spoken game.Dialect, protocol game.Protocol, heard []byte) (reply Reply, found bool) {
	switch {
	case spoken == game.Quake3 && protocol == game.UDP:
		reply = readQuake3Reply(heard)
	case spoken == game.Minecraft && protocol == game.TCP:
		reply = readMinecraftReply(heard)
	case spoken == game.OpenTTD && protocol == game.TCP:
		reply = readOpenTTDReply(heard)
	}
	if reply.Name == "" || len(reply.Content) > MaxReplyBytes {
		return Reply{}, false
	}
	reply.Content = bytes.Clone(reply.Content)
	return reply, true
}

// Probe is a request that makes a game give a status reply.
type Probe struct {
	Protocol game.Protocol
	Request  []byte
}

// Probes returns a request for each reply that is stored for the dialect.
func Probes(spoken game.Dialect) []Probe {
	switch spoken {
	case game.Minecraft:
		return []Probe{{game.TCP, []byte(minecraftStatusProbe)}, {game.TCP, []byte(minecraftLegacyProbe)}}
	case game.OpenTTD:
		return []Probe{{game.TCP, []byte{3, 0, openttdClientGameInfo}}}
	case game.Quake3:
		return []Probe{{game.UDP, []byte(outOfBand + quake3Info)}, {game.UDP, []byte(outOfBand + quake3Status)}}
	default:
		return nil
	}
}
