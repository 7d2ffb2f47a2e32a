package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/berth/berth/lan"
)

// whisperMark starts a message that is for one member. No line of chat does, because that would be a command.
const whisperMark = "/msg "

// lobby is a session at a terminal.
type lobby struct {
	session *lan.Session
	self    lan.MemberID
	json    bool
	// everywhere says that this member listens on every interface.
	everywhere bool
}

func newLobby(session *lan.Session, flags *memberFlags) *lobby {
	everywhere := flags.listen == "" || strings.HasPrefix(flags.listen, ":")
	return &lobby{session: session, self: session.Info().Self.ID, json: flags.json, everywhere: everywhere}
}

// lobbyEvent is a line of JSON output: a session's event, or the answer to a command.
type lobbyEvent struct {
	Event   string `json:"event"`
	Session string `json:"session"`
	Term    int    `json:"term"`
	lobbyMember
	// Address is the one to join at.
	Address string        `json:"address,omitempty"`
	Reason  lan.Reason    `json:"reason,omitempty"`
	Params  shownParams   `json:"params,omitzero"`
	Text    string        `json:"text,omitempty"`
	Private bool          `json:"private,omitempty"`
	Members []lobbyMember `json:"members,omitempty"`
}

type lobbyMember struct {
	Name string       `json:"member"`
	ID   lan.MemberID `json:"memberId"`
}

func (m lobbyMember) label() string { return fmt.Sprintf("%s (#%d)", m.Name, m.ID) }

// run shows events and obeys standard input until the session ends for this member, who leaves when ctx ends.
func (l *lobby) run(ctx context.Context) error {
	defer l.session.Leave()
	defer context.AfterFunc(ctx, l.session.Leave)()
	for event := range l.session.Events(context.WithoutCancel(ctx)) {
		shown := l.eventOf(event)
		if err := l.show(shown, l.sentence(shown)); err != nil {
			return err
		}
		switch {
		case event.Kind == lan.MemberJoined && event.Member.ID == l.self:
			if !l.json {
				progress("Type to chat. /help lists the commands.")
			}
			// The roster is out by now, so no answer to a command comes before it.
			go l.obeyInput(os.Stdin)
		case event.Kind == lan.SessionEnded && event.Reason != lan.Left && event.Reason != lan.HostEnded:
			return errors.New(endOf(shown))
		}
	}
	return nil
}

func (l *lobby) eventOf(e lan.Event) lobbyEvent {
	shown := lobbyEvent{
		Event: string(e.Kind), Session: e.Session, Term: e.Term, lobbyMember: lobbyMember{e.Member.Name, e.Member.ID},
		Reason: e.Reason, Params: shownParams(e.Params), Text: e.Text,
	}
	switch e.Kind {
	case lan.SessionCreated, lan.HostChanged:
		shown.Address = l.joinAddress(e.Member)
	case lan.Message:
		shown.Text, shown.Private = strings.CutPrefix(string(e.Data), whisperMark)
	}
	return shown
}

// joinAddress returns where others reach a host. A member that has joined over loopback knows itself only by that.
func (l *lobby) joinAddress(host lan.Member) string {
	ip := host.Address.Addr()
	if ip.IsUnspecified() || ip.IsLoopback() && host.ID == l.self && l.everywhere {
		ip = ownAddress()
	}
	return netip.AddrPortFrom(ip, host.Address.Port()).String()
}

func (l *lobby) show(e lobbyEvent, sentence string) error {
	if l.json {
		return printStrangersJSON(e, "")
	}
	if lan.EventKind(e.Event) == lan.SessionEnded && e.Reason == lan.Left {
		return nil // its own leaving has just been shown
	}
	return printLine("%s", sentence)
}

var leavings = map[lan.Reason]string{
	lan.Left: "left", lan.Kicked: "was kicked", lan.Banned: "was banned", lan.TimedOut: "timed out",
	lan.Unreachable: "was dropped, being unreachable for another member", lan.TooSlow: "was dropped for being too slow",
}

func because(sentence, text string) string {
	if text == "" {
		return sentence
	}
	return sentence + ": " + text
}

func leavingOf(who string, e lobbyEvent) string {
	return because(who+" "+cmp.Or(leavings[e.Reason], string(e.Reason)), e.Text)
}

func endOf(e lobbyEvent) string {
	switch e.Reason {
	case lan.HostEnded:
		return "the host ended the session"
	case lan.HostLost:
		return because("the host was lost", e.Text)
	}
	return leavingOf(e.Name, e)
}

// sentence starts with a star unless it is chat, so nobody's chat can pose as an event.
func (l *lobby) sentence(e lobbyEvent) string {
	switch lan.EventKind(e.Event) {
	case lan.SessionCreated:
		return fmt.Sprintf("* %s hosts; join at %s%s", e.label(), e.Address, paramsClause(e.Params))
	case lan.HostChanged:
		return fmt.Sprintf("* %s hosts now; join at %s", e.label(), e.Address)
	case lan.MemberJoined:
		return fmt.Sprintf("* %s joined", e.label())
	case lan.MemberLeaving:
		return "* " + leavingOf(e.label(), e)
	case lan.ParamsChanged:
		return "* parameters: " + cmp.Or(e.Params.String(), "none")
	case lan.SessionEnded:
		return "* " + endOf(e)
	case lan.Message:
		return l.chatLine(e)
	}
	return "* " + e.Event
}

func paramsClause(params shownParams) string {
	if len(params) == 0 {
		return ""
	}
	return "; parameters: " + params.String()
}

func (l *lobby) chatLine(e lobbyEvent) string {
	sender := e.Name
	if slices.ContainsFunc(l.session.Info().Members, func(m lan.Member) bool { return m.Name == e.Name && m.ID != e.ID }) {
		sender = e.label()
	}
	// Another program may send far more than a lobby does.
	if len(e.Text) > maxTypedLine {
		e.Text = e.Text[:maxTypedLine] + "..."
	}
	if e.Private {
		return fmt.Sprintf("[private] <%s> %s", sender, e.Text)
	}
	return fmt.Sprintf("<%s> %s", sender, e.Text)
}
