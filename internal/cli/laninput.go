package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/rpc"
	"github.com/berth/berth/lan"
)

const maxTypedLine = 4096

// lobbyCommand is what a line that starts with a slash asks for.
type lobbyCommand struct {
	name, arguments, help string
	run                   func(arguments string) error
}

func (l *lobby) commands() []lobbyCommand {
	s := l.session
	return []lobbyCommand{
		{"/who", "", "show the members and the parameters", l.who},
		{"/msg", "MEMBER TEXT", "write to one member", l.aboutMember(l.whisper)},
		{"/set", "KEY=VALUE", "set a parameter (host)", l.set},
		{"/unset", "KEY", "remove a parameter (host)", func(key string) error { return s.SetParams(lan.Params{key: nil}) }},
		{"/invite", "", "make a code with which one member can join (host)", l.invite},
		{"/kick", "MEMBER [REASON]", "put a member out (host)", l.aboutMember(s.Kick)},
		{"/ban", "MEMBER [REASON]", "put a member out, and refuse its machine (host)", l.aboutMember(s.Ban)},
		{"/end", "", "end the session for all (host)", func(string) error { return s.End() }},
		{"/quit", "", "leave; if you host, another member takes over", func(string) error { s.Leave(); return nil }},
		{"/help", "", "show this", l.help},
	}
}

// obeyInput returns at the end of input, which does not end the lobby.
func (l *lobby) obeyInput(input io.Reader) {
	keepRunningInBackground()
	lines := bufio.NewReaderSize(input, maxTypedLine+len("\r\n"))
	for skipping := false; ; {
		line, more, err := lines.ReadLine()
		switch {
		case errors.Is(err, syscall.EIO):
			time.Sleep(time.Second) // a terminal says so until this job is in the foreground
		case err != nil:
			return
		case skipping:
		case len(line) > maxTypedLine:
			progress("A line may have %d bytes; this one is left out.", maxTypedLine)
		default:
			if err := l.obeyWhenFree(string(line)); errors.Is(err, lan.ErrEnded) {
				return
			} else if errors.Is(err, lan.ErrNotHost) {
				progress("only the host may do that")
			} else if err != nil {
				progress("%s", lanCause(err))
			}
		}
		skipping = more
	}
}

// obeyWhenFree waits out an election or a backlog. The session bounds both.
func (l *lobby) obeyWhenFree(line string) error {
	for ; ; time.Sleep(50 * time.Millisecond) {
		if err := l.obey(line); !errors.Is(err, lan.ErrBusy) {
			return err
		}
	}
}

func (l *lobby) obey(line string) error {
	if strings.TrimSpace(line) == "" {
		return nil
	}
	if line[0] != '/' {
		return l.session.Send(lan.Everyone, []byte(line), lan.Reliable)
	}
	name, arguments := firstWord(line)
	commands := l.commands()
	i := slices.IndexFunc(commands, func(c lobbyCommand) bool { return c.name == name })
	if i < 0 {
		return fmt.Errorf("there is no command %s; %s", words.Quote(name), words.Hint(name, rpc.Each(commands, func(c lobbyCommand) string { return c.name })))
	}
	if (arguments == "") != (commands[i].arguments == "") {
		return errors.New(strings.TrimSpace("usage: " + name + " " + commands[i].arguments))
	}
	return commands[i].run(arguments)
}

func firstWord(text string) (word, rest string) {
	word, rest, _ = strings.Cut(text, " ")
	return word, strings.TrimSpace(rest)
}

// aboutMember returns a command whose first argument is a member's number behind a #, or its name.
func (l *lobby) aboutMember(run func(id lan.MemberID, text string) error) func(string) error {
	return func(arguments string) error {
		who, text := firstWord(arguments)
		// A name never stands for a number, so nobody gets another's messages by calling themselves "#2".
		named := slices.DeleteFunc(l.session.Info().Members, func(m lan.Member) bool {
			return who != fmt.Sprint("#", m.ID) && (who[0] == '#' || who != m.Name)
		})
		switch {
		case len(named) == 0:
			return fmt.Errorf("there is no member %s; give a name of one word, or a number from /who such as #2", words.Quote(who))
		case len(named) > 1:
			return fmt.Errorf("%d members are called %s; give a number from /who, such as #%d", len(named), words.Quote(who), named[0].ID)
		case named[0].ID == l.self:
			return errors.New("that is you")
		}
		return run(named[0].ID, text)
	}
}

func (l *lobby) whisper(to lan.MemberID, text string) error {
	if text == "" {
		return errors.New("usage: /msg MEMBER TEXT")
	}
	return l.session.Send(to, []byte(whisperMark+text), lan.Reliable)
}

func (l *lobby) set(pair string) error {
	if severalPattern.MatchString(pair) {
		return errors.New("/set takes one parameter at a time; put a value with a blank and a = in quotes")
	}
	params, err := parseParams("/set", []string{pair})
	if err != nil {
		return err
	}
	return l.session.SetParams(params)
}

// answer returns an event that names the host, or ErrBusy while there is none.
func (l *lobby) answer(kind string, info lan.Info) (lobbyEvent, error) {
	if info.Host.ID == 0 {
		return lobbyEvent{}, lan.ErrBusy
	}
	return lobbyEvent{Event: kind, Session: info.ID, Term: info.Term, lobbyMember: lobbyMember{info.Host.Name, info.Host.ID}, Address: l.joinAddress(info.Host)}, nil
}

func (l *lobby) who(string) error {
	info := l.session.Info()
	e, err := l.answer("roster", info)
	if err != nil {
		return err
	}
	e.Params, e.Members = shownParams(info.Params), rpc.Each(info.Members, func(m lan.Member) lobbyMember { return lobbyMember{m.Name, m.ID} })
	return l.show(e, fmt.Sprintf("* %d of %d: %s; %s hosts at %s%s", len(e.Members), info.PublicSlots+info.PrivateSlots,
		strings.Join(rpc.Each(e.Members, lobbyMember.label), ", "), e.label(), e.Address, paramsClause(e.Params)))
}

func (l *lobby) invite(string) error {
	e, err := l.answer("invitation", l.session.Info())
	if err != nil {
		return err
	}
	if e.Text, err = l.session.Invite(); err != nil {
		return err
	}
	return l.show(e, fmt.Sprintf("* one member can use: berth lan join %s --invitation %s --name NAME", e.Address, e.Text))
}

func (l *lobby) help(string) error {
	for _, c := range l.commands() {
		progress("%-22s %s", c.name+" "+c.arguments, c.help)
	}
	progress("MEMBER is a name, or a number such as #2. Any other line is chat; a space in front lets it start with a slash.")
	return nil
}
