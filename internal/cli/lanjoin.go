package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/lan"
)

func lanJoinCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "join ADDRESS --name NAME", Short: "Join a lobby", Args: takes(1, 1),
		Long: "Join the session at ADDRESS. That is the one that its host or a search has printed, or the host's machine\n" +
			"with the search port, which is " + strconv.Itoa(defaultSearchPort) + " if it is left out.\n\n" + lobbyHelp,
		Example: "  berth lan join 192.168.1.5:41234 --name bob\n  berth lan join 192.168.1.5 --name bob",
	}
	var config lan.JoinConfig
	member := addMemberFlags(command)
	command.Flags().StringVar(&config.Invitation, "invitation", "", "a `CODE` from the host's /invite, in place of the password")
	return member.runWith(command, func(ctx context.Context, args []string) (err error) {
		config.Name, config.Protocol, config.Listen = member.name, member.protocol, member.listen
		if config.Password, err = member.check(); err != nil {
			return err
		}
		session, err := joinAtEitherPort(ctx, withSearchPort(args[0]), config)
		if err != nil && ctx.Err() != nil {
			return errInterrupted
		} else if err != nil {
			return withJoinAdvice(err)
		}
		return newLobby(session, member).run(ctx)
	})
}

func withJoinAdvice(err error) error {
	switch {
	case errors.As(err, new(*net.DNSError)):
		return fmt.Errorf("%w\nGive the ADDRESS that \"berth lan search\" shows, not the NAME", err)
	case errors.Is(err, lan.ErrPassword):
		return fmt.Errorf("%w; set %s, or add --password-file", err, passwordVariable)
	case errors.Is(err, lan.ErrNoAnswer):
		return fmt.Errorf("%w\nIf that is the address of a game's own server, connect with the game", err)
	}
	return err
}

func withSearchPort(address string) string {
	if address == "" || strings.Contains(address, ":") {
		return address
	}
	return net.JoinHostPort(address, strconv.Itoa(defaultSearchPort))
}

// joinAtEitherPort takes address for a session's own and for a search port at once.
func joinAtEitherPort(ctx context.Context, address string, config lan.JoinConfig) (*lan.Session, error) {
	racing, cancel := context.WithCancel(ctx)
	defer cancel()
	searched := make(chan []lan.Result, 1)
	go func() {
		found := searchAt(racing, address, config.Protocol)
		if searched <- found; len(found) > 0 {
			cancel()
		}
	}()
	session, err := lan.Join(racing, address, config)
	if cancel(); !errors.Is(err, lan.ErrNoAnswer) {
		return session, err
	}
	found := <-searched
	var choices []string
	for _, result := range found {
		if result.Host != "" {
			choices = append(choices, fmt.Sprintf("%s at %s", words.Quote(result.Title), result.Address))
			found[0] = result
		}
	}
	switch {
	case len(found) == 0:
		return nil, err
	case len(choices) == 0:
		return nil, fmt.Errorf("%s lists only games' own servers, such as %s at %s; connect with the game", address, words.Quote(found[0].Title), found[0].Address)
	case len(choices) > 1:
		return nil, fmt.Errorf("%d sessions answer at %s; join one by its own address:\n%s", len(choices), address, strings.Join(choices, "\n"))
	}
	return found[0].Join(ctx, config)
}

// searchAt returns what answers at a search port, or nothing once ctx has ended or if address cannot be searched.
func searchAt(ctx context.Context, address, protocol string) []lan.Result {
	// A round is long enough for all sessions of a machine to answer, and for one query to be lost.
	const round = 400 * time.Millisecond
	host, number, _ := net.SplitHostPort(address)
	port, err := strconv.Atoi(number)
	var found []lan.Result
	// Without a host, the search would be a broadcast.
	for host != "" && err == nil && len(found) == 0 {
		found, err = lan.Search(ctx, lan.SearchConfig{Address: host, Port: port, Protocol: protocol, Limit: lan.MaxLimit, Timeout: round})
	}
	return found
}
