package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/berth/berth/internal/core/flexmatch"
	"github.com/berth/berth/internal/core/words"
)

// The limits of a run.
const (
	MaxFileBytes = 256 << 20
	MaxTickets   = 1_000_000
	maxFindings  = 20
)

var commentLine = regexp.MustCompile(`(?m)^[ \t]*(?://|#).*`)

// ticketReader reads one tickets file.
type ticketReader struct {
	name     string
	line     int
	findings flexmatch.Findings
	errors   int
	// unknownKeys are those that have had their warning.
	unknownKeys map[string]bool
	spellings   spellings

	tickets []Ticket
	lines   []int
	// lineOfID has the ids that the file gives.
	lineOfID map[string]int
}

// ReadTickets reads a tickets file as people save it: one StartMatchmaking input to a line, with At, its arrival in seconds.
// name is what messages call the file. There are no tickets if any finding is an error.
func ReadTickets(name string, content []byte) ([]Ticket, flexmatch.Findings) {
	r := &ticketReader{name: name, unknownKeys: map[string]bool{}, spellings: newSpellings(), lineOfID: map[string]int{}}
	if len(content) > MaxFileBytes {
		r.errorf("", "the file has more than %d bytes", MaxFileBytes)
	} else if text, err := words.DecodeFile(content); err != nil {
		r.errorf("", "%v", err)
	} else {
		r.readAll(text)
	}
	if r.errors > 0 {
		return nil, r.findings
	}
	for i := range r.tickets {
		for id := fmt.Sprintf("line-%d", r.lines[i]); r.tickets[i].ID == ""; id += fmt.Sprintf("-%d", i) {
			if r.lineOfID[id] == 0 {
				r.tickets[i].ID, r.lineOfID[id] = id, r.lines[i]
			}
		}
	}
	return r.tickets, r.findings
}

func (r *ticketReader) errorf(path, format string, args ...any) {
	if r.errors++; r.errors <= maxFindings {
		r.findings = append(r.findings, flexmatch.Finding{File: r.name, Line: r.line, Path: path, Message: fmt.Sprintf(format, args...)})
	}
}

func (r *ticketReader) warnf(path, format string, args ...any) {
	r.findings = append(r.findings, flexmatch.Finding{Warning: true, File: r.name, Line: r.line, Path: path, Message: fmt.Sprintf(format, args...)})
}

// readAll also takes tickets that are spread over lines, or are the entries of one list.
func (r *ticketReader) readAll(text string) {
	if strings.Contains(text, "//") || strings.Contains(text, "#") {
		text = commentLine.ReplaceAllString(text, "")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	inList := strings.HasPrefix(strings.TrimSpace(text), "[")
	if inList {
		_, _ = decoder.Token() // the bracket that was just seen
	}
	r.line = 1
	for counted := 0; r.errors < maxFindings; {
		rest := strings.TrimLeft(text[decoder.InputOffset():], " \t\n,")
		if rest == "" && !inList || inList && strings.TrimSpace(rest) == "]" {
			return
		}
		start := len(text) - len(rest)
		r.line, counted = r.line+strings.Count(text[counted:start], "\n"), start
		var plain any
		if err := decoder.Decode(&plain); err != nil {
			r.errorf("", "the ticket is not valid JSON: %s", syntaxCause(err))
			return
		}
		if len(r.tickets) == MaxTickets {
			r.errorf("", "the file has more than %d tickets", MaxTickets)
			return
		}
		r.add(r.ticket(plain))
	}
}

func syntaxCause(err error) string {
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return "a closing bracket or quote is missing"
	case strings.Contains(err.Error(), "'}' looking for beginning of object key") || strings.Contains(err.Error(), "']' looking for beginning"):
		return "it has a comma before a closing bracket"
	}
	return err.Error()
}

func (r *ticketReader) add(ticket Ticket) {
	if earlier := r.lineOfID[ticket.ID]; earlier > 0 {
		r.errorf("TicketId", "%s is also the id of the ticket on line %d", words.Quote(ticket.ID), earlier)
	} else if ticket.ID != "" {
		r.lineOfID[ticket.ID] = r.line
	}
	r.tickets, r.lines = append(r.tickets, ticket), append(r.lines, r.line)
}
