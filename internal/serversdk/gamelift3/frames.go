package gamelift3

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/berth/berth/internal/core/fault"
)

// This file reads the part of Engine.IO 3 and Socket.IO 2 that the SDKs use. A text frame starts with the digit of its
// Engine.IO type, and a message goes on with that of its Socket.IO type. The EIO parameter is ignored: C++ says 4 and speaks 3.

type packetKind int

const (
	// nothing is a frame that needs no answer, or the first half of an event.
	nothing packetKind = iota
	ping
	goodbye
	event
)

type packet struct {
	kind packetKind
	// id is what the answer to an event has to repeat. It is empty if the game wants none.
	id, name string
	// data is that of a ping, or the message of an event.
	data []byte
	// refusal is set for an event that is whole, but no call.
	refusal error
}

// eventHead matches an event in the default namespace up to its arguments: the count of its binary frames, and its id.
var eventHead = regexp.MustCompile(`^4(?:2|5(\d)-)(?:/,)?(\d{0,15})\[`)

// decoder turns frames into packets. After an error nothing more can be read.
type decoder struct {
	// begun is an event that still waits for missing binary frames. Pings and acknowledgements may come between.
	begun   packet
	missing int
}

func (d *decoder) text(frame []byte) (packet, error) {
	switch head := string(frame[:min(len(frame), 2)]); {
	case strings.HasPrefix(head, "2"):
		return packet{kind: ping, data: frame[1:]}, nil
	case head == "1" || head == "41":
		return packet{kind: goodbye}, nil
	case head == "3" || head == "6" || head == "43" || string(frame) == "40":
		// What a game acknowledges a push with does not matter: it is GameSessionActivate that counts.
		return packet{}, nil
	case d.missing > 0:
		return packet{}, fault.Invalid.Errorf("a text frame came in place of an event's binary frame")
	default:
		return d.begin(frame)
	}
}

func (d *decoder) begin(frame []byte) (packet, error) {
	head := eventHead.FindSubmatch(frame)
	if head == nil {
		return packet{}, fault.Invalid.Errorf("the frame is no Socket.IO 2 event in the default namespace")
	}
	d.begun = packet{kind: event, id: string(head[2])}
	if len(head[1]) > 0 {
		d.missing = int(head[1][0] - '0')
	}
	// Further arguments are dropped, so they cost no memory.
	var arguments [2]json.RawMessage
	err := json.Unmarshal(frame[len(head[0])-1:], &arguments)
	err = cmp.Or(err, json.Unmarshal(arguments[0], &d.begun.name))
	if d.missing == 0 {
		// A client that has no binary frames sends base64.
		err = cmp.Or(err, json.Unmarshal(arguments[1], &d.begun.data))
	}
	if err != nil || d.missing > 1 {
		d.begun.refusal = fault.Invalid.Errorf("a call is an event with the name of a message, and that message in one binary frame or in base64")
	}
	return d.whole(), nil
}

func (d *decoder) binary(frame []byte) (packet, error) {
	const message = 4
	switch {
	case d.missing == 0:
		return packet{}, fault.Invalid.Errorf("a binary frame came without an event")
	case len(frame) == 0 || frame[0] != message:
		return packet{}, fault.Invalid.Errorf("a binary frame has to start with the byte 4, as in Engine.IO 3")
	}
	d.begun.data = frame[1:]
	d.missing--
	return d.whole(), nil
}

func (d *decoder) whole() (p packet) {
	if d.missing == 0 {
		p, d.begun = d.begun, packet{}
	}
	return p
}
