package dialect

import (
	"bytes"
	"encoding/binary"

	"github.com/berth/berth/internal/core/game"
)

const (
	minecraftStatus = "status"
	minecraftLegacy = "legacy"

	// A handshake of protocol -1 for localhost:25565 that asks for the status, and then the request itself.
	minecraftStatusProbe = "\x13\x00\xff\xff\xff\xff\x0f\x09localhost\x63\xdd\x01" + "\x01\x00"
	minecraftLegacyProbe = "\xfe\x01"

	// What a handshake asks for.
	intentStatus   = 1
	intentLogin    = 2
	intentTransfer = 3
)

// Farewell is the packet that turns a player away without saying why. It is nil if the stream's game has none.
func (s *Stream) Farewell() []byte {
	if s.Dialect != game.Minecraft || s.Kind != Player {
		return nil
	}
	const text = `{"text":"The server is not available. Try again later."}`
	return append([]byte{byte(len(text) + 2), 0, byte(len(text))}, text...)
}

// minecraftPacket splits off the first packet. size is zero if more has to come, and negative if it is none or over limit.
func minecraftPacket(data []byte, limit int) (body []byte, size int) {
	length, prefix := binary.Uvarint(data[:min(len(data), 3)])
	switch {
	case prefix == 0 && len(data) < 3:
		return nil, 0
	case prefix <= 0 || length == 0 || length > uint64(limit):
		return nil, -1
	case len(data) < prefix+int(length):
		return nil, 0
	}
	return data[prefix : prefix+int(length)], prefix + int(length)
}

func (s *Stream) readMinecraft() (used int, question Question) {
	if s.Kind == Undecided {
		return s.readHandshake()
	}
	body, size := minecraftPacket(s.Unread, maxPacketBytes)
	switch {
	case size == 0:
		return 0, Question{}
	case len(body) == 1 && body[0] == 0:
		return size, Question{Reply: minecraftStatus}
	case len(body) == 9 && body[0] == 1:
		s.Finished = true
		return size, Question{Reply: minecraftStatus, Last: true, echo: bytes.Clone(s.Unread[:size])}
	}
	// No packet leads from the status to a login.
	s.Finished = true
	return len(s.Unread), Question{}
}

func (s *Stream) readHandshake() (used int, question Question) {
	// A handshake of 254 bytes starts like a legacy ping too, but goes on with a zero.
	if data := s.Unread; data[0] == 0xfe && (len(data) == 1 || data[1] == 1 && (len(data) == 2 || data[2] == 0xfa)) {
		s.Kind, s.Finished = Query, true
		return len(data), Question{Reply: minecraftLegacy, Last: true}
	}
	body, size := minecraftPacket(s.Unread, maxPacketBytes)
	if size == 0 {
		return 0, Question{}
	}
	switch handshakeIntent(body) {
	case intentStatus:
		s.Kind = Query
		return size, Question{}
	case intentLogin, intentTransfer:
		s.Kind = Player
	default:
		s.Kind = Unknown
	}
	return 0, Question{}
}

// handshakeIntent reads id, protocol version, host, port and intent. It returns zero for any other packet.
func handshakeIntent(body []byte) byte {
	if len(body) == 0 || body[0] != 0 {
		return 0
	}
	_, versionSize := binary.Uvarint(body[1:])
	if versionSize <= 0 {
		return 0
	}
	rest := body[1+versionSize:]
	hostSize, prefix := binary.Uvarint(rest)
	if prefix <= 0 || hostSize > maxPacketBytes || len(rest) != prefix+int(hostSize)+3 {
		return 0
	}
	return rest[len(rest)-1]
}

func readMinecraftReply(heard []byte) Reply {
	// The legacy reply is 0xff, a count of UTF-16 units, and a text that starts with "§1".
	if len(heard) >= 7 && heard[0] == 0xff && string(heard[3:7]) == "\x00\xa7\x001" {
		if size := 3 + 2*int(binary.BigEndian.Uint16(heard[1:])); size >= 7 && len(heard) >= size {
			return Reply{minecraftLegacy, heard[:size]}
		}
		return Reply{}
	}
	body, size := minecraftPacket(heard, MaxReplyBytes)
	if size <= 0 || body[0] != 0 {
		return Reply{}
	}
	if text, textSize := minecraftPacket(body[1:], MaxReplyBytes); textSize <= 0 || text[0] != '{' {
		return Reply{}
	}
	return Reply{minecraftStatus, heard[:size]}
}

// readMinecraftDatagram knows the UDP query protocol. Other datagrams are a plugin's, such as voice chat.
func readMinecraftDatagram(datagram []byte) Kind {
	if bytes.HasPrefix(datagram, []byte{0xfe, 0xfd}) {
		return Query
	}
	return Unknown
}
