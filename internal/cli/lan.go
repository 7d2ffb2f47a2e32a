package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/lan"
)

const (
	defaultSearchPort = 7700
	maxLANSlots       = 254
	passwordVariable  = "BERTH_LAN_PASSWORD"
	lobbyHelp         = "Typed lines are chat, and /help lists the commands. Ctrl-C leaves; the end of standard input does not."
)

var topologyNames = map[lan.Topology]string{lan.PeerToPeer: "peer-to-peer", lan.ClientServer: "client-server"}

func lanCommand() *cobra.Command {
	return group("lan", "Host, find and join sessions on the local network, without a server", lanHostCommand(), lanSearchCommand(), lanJoinCommand())
}

// lanFlags are those that all lan commands have.
type lanFlags struct {
	protocol string
	json     bool
}

// runWith adds the flags to command, and has it call run with a context that a signal ends.
func (f *lanFlags) runWith(command *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	addOutputFlag(command)
	command.Flags().StringVar(&f.protocol, "protocol", "", "the `NAME` of the game and its version; only those with the same one meet")
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if f.json, err = wantsJSON(command); err != nil {
			return err
		}
		// Chat needs no large buffers.
		if err := os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true"); err != nil {
			return err
		}
		signals := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE}
		if !signal.Ignored(syscall.SIGHUP) {
			signals = append(signals, syscall.SIGHUP)
		}
		ctx, stop := signal.NotifyContext(command.Context(), signals...)
		defer stop()
		// A later signal kills, in case the output is stuck. Not at once, because timeout(1) and a closing terminal send two.
		context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, stop) })
		if err = run(ctx, args); errors.Is(err, lan.ErrInvalid) {
			return usagef("%s", lanCause(err))
		} else if err != nil && !errors.As(err, new(usageError)) {
			return errors.New(lanCause(err))
		}
		return err
	}
	return command
}

// lanCause words an error of the package without its name in front.
func lanCause(err error) string {
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), lan.ErrInvalid.Error()+": "), "lan: ")
}

// memberFlags are those that host and join share.
type memberFlags struct {
	lanFlags
	name, listen, passwordFile string
}

func addMemberFlags(command *cobra.Command) *memberFlags {
	f, flags := &memberFlags{}, command.Flags()
	flags.StringVar(&f.name, "name", "", "your `NAME`")
	flags.StringVar(&f.listen, "listen", "", "the UDP `HOST:PORT` at which the other members reach you (default: a free port on every interface)")
	flags.StringVar(&f.passwordFile, "password-file", "", "a `FILE` with the session's password (default: "+passwordVariable+", or none)")
	return f
}

// check returns the password.
func (f *memberFlags) check() (string, error) {
	switch {
	case f.name == "":
		return "", usagef("--name is required")
	case f.passwordFile == "":
		return os.Getenv(passwordVariable), nil
	}
	password, err := secret.ReadFile(f.passwordFile)
	if err == nil && password == "" {
		err = fmt.Errorf("%s is empty", f.passwordFile)
	}
	if err != nil {
		return "", fmt.Errorf("the password file: %w", err)
	}
	return password, nil
}

func lanHostCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "host --name NAME", Short: "Host a lobby with chat", Long: "Host a session, and print the address to join at.\n\n" + lobbyHelp, Args: takes(0, 0),
		Example: "  berth lan host --name alice --slots 5 --param map=dm1 --param rounds=3",
	}
	var config lan.HostConfig
	member, flags := addMemberFlags(command), command.Flags()
	flags.IntVar(&config.SearchPort, "port", defaultSearchPort, "answer searches on this UDP `PORT`; 0 hides the session")
	slots := flags.Int("slots", 8, "admit `N` members, the host counted")
	private := flags.Int("private-slots", 0, "keep `N` of the slots for those with an invitation")
	params := flags.StringArray("param", nil, "a parameter `KEY=VALUE`: true, false, a number or else a string, which quotes force; may be repeated")
	topology := flags.String("topology", topologyNames[lan.PeerToPeer], "the `TOPOLOGY`: peer-to-peer or client-server")
	durationFlag(flags, &config.PeerTimeout, "peer-timeout", lan.DefaultPeerTimeout, "drop a member, or replace a host, that is silent for this long")
	flags.BoolVar(&config.NoMigration, "no-migration", false, "end the session with its host, instead of electing another")
	return member.runWith(command, func(ctx context.Context, _ []string) (err error) {
		if *topology == topologyNames[lan.ClientServer] {
			config.Topology = lan.ClientServer
		}
		switch {
		case *topology != topologyNames[config.Topology]:
			return usagef("there is no topology %s; choose from peer-to-peer, client-server", words.Quote(*topology))
		case *slots < 1 || *slots > maxLANSlots:
			return usagef("--slots must be between 1 and %d, and counts the host", maxLANSlots)
		case *private < 0 || *private >= *slots:
			return usagef("--private-slots must be between 0 and %d, since the host takes one of --slots", *slots-1)
		case config.PeerTimeout <= 0:
			return usagef("--peer-timeout must be above zero")
		case *private > 0:
			config.PrivateSlots = *private + 1 // the host takes the first
		}
		config.Name, config.Protocol, config.Listen, config.PublicSlots = member.name, member.protocol, member.listen, *slots-config.PrivateSlots
		if config.Params, err = parseParams("--param", *params); err != nil {
			return err
		}
		if config.Password, err = member.check(); err != nil {
			return err
		}
		session, err := lan.Host(config)
		if err != nil {
			return err
		}
		return newLobby(session, member).run(ctx)
	})
}
