package dialect

import "encoding/binary"

const openttdInfo = "info"

// A packet is its whole length in two bytes, one of these types, and a body.
const (
	openttdClientJoin        = 2
	openttdClientCompanyInfo = 4
	openttdServerGameInfo    = 6
	openttdClientGameInfo    = 7
	openttdHeaderBytes       = 3
)

func (s *Stream) readOpenTTD() (used int, question Question) {
	if len(s.Unread) < openttdHeaderBytes {
		return 0, Question{}
	}
	size, packetType := int(binary.LittleEndian.Uint16(s.Unread)), s.Unread[2]
	switch {
	case packetType == openttdClientGameInfo && size == openttdHeaderBytes:
		s.Kind = Query
		return size, Question{Reply: openttdInfo}
	case packetType == openttdClientCompanyInfo && size == openttdHeaderBytes:
		s.Kind = Query
		return size, Question{}
	case packetType == openttdClientJoin && size > openttdHeaderBytes && size <= maxPacketBytes:
		s.Kind = Player
	default:
		s.Kind = Unknown
	}
	return 0, Question{}
}

func readOpenTTDReply(heard []byte) Reply {
	if len(heard) < openttdHeaderBytes || heard[2] != openttdServerGameInfo {
		return Reply{}
	}
	if size := int(binary.LittleEndian.Uint16(heard)); size > openttdHeaderBytes && size <= len(heard) {
		return Reply{openttdInfo, heard[:size]}
	}
	return Reply{}
}
