package dialect

import (
	"bytes"
	"slices"
)

// outOfBand starts the datagrams outside a connection, in Quake 3 and in Source.
const outOfBand = "\xff\xff\xff\xff"

const (
	quake3Info        = "getinfo"
	quake3Status      = "getstatus"
	maxChallengeBytes = 128
	challengeKey      = `\challenge\`
)

// word splits off the first word of a command line.
func word(line []byte) (first, rest []byte) {
	line = bytes.TrimLeft(line, " \t")
	end := slices.IndexFunc(line, func(b byte) bool { return b <= ' ' })
	if end < 0 {
		return line, nil
	}
	return line[:end], line[end:]
}

func readQuake3(datagram []byte) (Kind, Question) {
	line, found := bytes.CutPrefix(datagram, []byte(outOfBand))
	if !found {
		return Unknown, Question{}
	}
	command, rest := word(line)
	is := func(name string) bool { return bytes.EqualFold(command, []byte(name)) }
	var question Question
	switch {
	case is(quake3Info):
		question.Reply = quake3Info
	case is(quake3Status):
		question.Reply = quake3Status
	case is("getchallenge"), is("connect"):
		return Player, question
	default:
		return Unknown, question
	}
	// Like the game, ignore a long challenge, and leave out one that would break the reply's syntax.
	challenge, _ := word(rest)
	if len(challenge) > maxChallengeBytes {
		return Query, Question{}
	}
	if !bytes.ContainsAny(challenge, `\;"`) {
		question.challenge = challenge
	}
	return Query, question
}

func quake3ReplyName(datagram []byte) string {
	switch {
	case bytes.HasPrefix(datagram, []byte(outOfBand+"infoResponse\n")):
		return quake3Info
	case bytes.HasPrefix(datagram, []byte(outOfBand+"statusResponse\n")):
		return quake3Status
	default:
		return ""
	}
}

// splitSettings finds a reply's second line, which holds \key\value pairs.
func splitSettings(reply []byte) (before, settings, after []byte) {
	start := bytes.IndexByte(reply, '\n') + 1
	length := bytes.IndexAny(reply[start:], "\n\x00")
	if length < 0 {
		length = len(reply) - start
	}
	return reply[:start], reply[start : start+length], reply[start+length:]
}

// readQuake3Reply leaves out the challenge of whoever asked.
func readQuake3Reply(datagram []byte) Reply {
	name := quake3ReplyName(datagram)
	if name == "" {
		return Reply{}
	}
	before, settings, after := splitSettings(datagram)
	fields := bytes.Split(settings, []byte{'\\'})
	for i := 1; i+1 < len(fields); i += 2 {
		if string(fields[i]) == "challenge" {
			fields = slices.Delete(fields, i, i+2)
			break
		}
	}
	return Reply{name, slices.Concat(before, bytes.Join(fields, []byte{'\\'}), after)}
}

func withChallenge(reply, challenge []byte) []byte {
	before, settings, after := splitSettings(reply)
	return slices.Concat(before, settings, []byte(challengeKey), challenge, after)
}
