package keeper

import (
	"errors"
	"time"
)

const maxQueuedLines = 256

// console queues a line for the server's standard input. It never waits for the server.
func (s *server) console(line string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.pipes.input == nil || s.entry.Exit != nil:
		return errors.New("the server's standard input is out of reach")
	case len(s.typing) == maxQueuedLines:
		return errors.New("the server does not read its standard input")
	}
	if s.typing = append(s.typing, line); len(s.typing) == 1 {
		go s.typeLines(line)
	}
	return nil
}

// typeLines writes each line only when the one before has been read. A game that waits for input and
// then reads one line through a buffer, as OpenTTD does, would never get to a second line that came with it.
// It ends with the queue, which drains at once when the pipe is closed.
func (s *server) typeLines(line string) {
	for more := true; more; {
		_, err := s.pipes.input.WriteString(line + "\n")
		for err == nil && stillUnread(s.pipes.input) {
			time.Sleep(10 * time.Millisecond)
		}
		s.mu.Lock()
		s.typing = s.typing[1:]
		if more = len(s.typing) > 0; more {
			line = s.typing[0]
		}
		s.mu.Unlock()
	}
}
