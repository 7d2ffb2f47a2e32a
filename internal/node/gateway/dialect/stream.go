package dialect

import "github.com/berth/berth/internal/core/game"

// maxPacketBytes bounds a packet that has to be read whole. Anything longer is no query.
const maxPacketBytes = 4096

// Stream follows what the client of one TCP connection sends, until that is known to be more than queries.
type Stream struct {
	Dialect game.Dialect `json:"dialect"`
	Kind    Kind         `json:"kind,omitempty"`
	// Unread is what follows the last whole query.
	Unread []byte `json:"unread,omitempty"`
	// Finished says that the protocol allows no further question.
	Finished bool `json:"finished,omitempty"`
}

// NewStream returns nil if the dialect has no queries over TCP, so that every connection is a player's.
func NewStream(spoken game.Dialect) *Stream {
	if spoken != game.Minecraft && spoken != game.OpenTTD {
		return nil
	}
	return &Stream{Dialect: spoken}
}

// Feed takes the client's next bytes, and returns the questions that they complete.
func (s *Stream) Feed(data []byte) (questions []Question) {
	if !s.following() {
		return nil
	}
	s.Unread = append(s.Unread, data...)
	read := s.readOpenTTD
	if s.Dialect == game.Minecraft {
		read = s.readMinecraft
	}
	for s.following() && len(s.Unread) > 0 {
		used, question := read()
		if used == 0 {
			break
		}
		if s.Unread = s.Unread[used:]; question.Reply != "" {
			questions = append(questions, question)
		}
	}
	return questions
}

func (s *Stream) following() bool { return !s.Finished && (s.Kind == Undecided || s.Kind == Query) }
