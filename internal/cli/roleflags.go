package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/node/agent"
	"github.com/berth/berth/internal/node/keeper"
	"github.com/berth/berth/internal/node/process"
)

const (
	defaultListen = "127.0.0.1:7700"
	defaultPorts  = "20000-29999"
)

type controlFlags struct {
	config control.Config
}

func addControlFlags(command *cobra.Command) *controlFlags {
	f, flags := &controlFlags{}, command.Flags()
	flags.StringVar(&f.config.Listen, "listen", defaultListen, "serve the API on `HOST:PORT`; beyond loopback it needs TLS or --insecure")
	flags.StringVar(&f.config.PublicListen, "public-listen", "", "also serve player tokens, and nothing else, on `HOST:PORT`")
	flags.StringSliceVar(&f.config.CORSOrigins, "cors-origin", nil, "let pages from this `ORIGIN` call the public listener; may be repeated")
	flags.BoolVar(&f.config.TLS.Own, "tls", false, "serve TLS with a certificate from Berth's own authority, which is DIR/ca.pem")
	flags.StringSliceVar(&f.config.TLS.Names, "tls-name", nil, "with --tls, a further `NAME` or address that clients use; may be repeated")
	flags.StringVar(&f.config.TLS.CertFile, "tls-cert", "", "serve TLS with this certificate `FILE`")
	flags.StringVar(&f.config.TLS.KeyFile, "tls-key", "", "the key `FILE` of --tls-cert")
	flags.BoolVar(&f.config.TLS.Insecure, "insecure", false, "allow plain HTTP beyond loopback, such as behind a TLS proxy")
	durationFlag(flags, &f.config.Retention, "retention", 30*24*time.Hour, "how long ended records are kept")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	command.MarkFlagsMutuallyExclusive("tls", "tls-cert", "insecure")
	return f
}

// addReplicaFlags adds what only "berth control" takes, and returns the check that reads it.
func (f *controlFlags) addReplicaFlags(command *cobra.Command) func() error {
	storeURL := addStoreFlag(command)
	command.Flags().StringVar(&f.config.Advertise, "advertise", "", "the `URL` under which the other replicas reach this one (default: from --listen, or the host name)")
	return func() (err error) {
		if f.config.Postgres, err = storeURL(); err != nil || f.config.Advertise == "" {
			return err
		}
		if parsed, err := url.Parse(f.config.Advertise); err != nil || parsed.Hostname() == "" || parsed.Scheme+"://"+parsed.Host != strings.TrimSuffix(f.config.Advertise, "/") {
			return usagef("--advertise %s must be a URL without a path, such as https://10.0.0.5:7700", words.Quote(f.config.Advertise))
		}
		if f.config.Postgres == "" {
			return usagef("--advertise is for the replicas on a PostgreSQL --store")
		}
		return nil
	}
}

func (f *controlFlags) check() error {
	for _, origin := range f.config.CORSOrigins {
		if parsed, err := url.Parse(origin); origin != "*" && (err != nil || parsed.Scheme+"://"+parsed.Host != origin) {
			return usagef("--cors-origin %s must be a scheme and a host without a path, such as https://play.example.com", words.Quote(origin))
		}
	}
	switch {
	case len(f.config.TLS.Names) > 0 && !f.config.TLS.Own:
		return usagef("--tls-name needs --tls")
	case len(f.config.CORSOrigins) > 0 && f.config.PublicListen == "":
		return usagef("--cors-origin needs --public-listen")
	case f.config.Retention < time.Second:
		return usagef("--retention must be at least 1s")
	}
	return nil
}

func (f *controlFlags) start(r *role) (*control.Control, error) {
	if os.Getenv("GOGC") == "" {
		// Control's heap is small beside what it allocates, so half as many collections are worth the memory.
		debug.SetGCPercent(200)
	}
	f.config.DataDir = r.dataDir
	return control.Start(r.running, f.config)
}

type nodeFlags struct {
	config agent.Config
	ports  string
	user   string
	// kube is set if the servers are pods.
	kube *kubeFlags
}

func addNodeFlags(command *cobra.Command) *nodeFlags {
	f, flags := &nodeFlags{}, command.Flags()
	offer := &f.config.Offer
	flags.StringVar(&offer.Region, "region", fleet.DefaultRegion, "the node's `REGION`")
	flags.StringVar(&offer.Name, "name", "", "the node's `NAME` (default: the host name with a suffix)")
	flags.StringVar(&offer.Address, "address", "", "the `ADDRESS` that players connect to (default: --bind, or the one from which this node reaches control)")
	flags.StringVar(&offer.DNSName, "dns-name", "", "a DNS `NAME` of this node, for players and the games' certificate")
	flags.StringVar(&f.config.Bind, "bind", "", "the `IP` that games, and the public ports of worlds, listen on (default: all interfaces, unless --address is loopback)")
	flags.StringVar(&f.ports, "ports", defaultPorts, "the `FIRST-LAST` ports for games; keep them out of the ephemeral range")
	flags.IntVar(&offer.MaxServers, "max-servers", 1000, "the most servers that run on this node")
	flags.StringVar(&f.config.CertFile, "game-cert", "", "the certificate `FILE` for games (default: one from DIR/games-ca.pem of control)")
	flags.StringVar(&f.config.KeyFile, "game-key", "", "the key `FILE` of --game-cert")
	flags.StringVar(&f.user, "run-as", "", "run servers as this `USER`; needs root")
	command.MarkFlagsRequiredTogether("game-cert", "game-key")
	return f
}

func (f *nodeFlags) check() error {
	offer := &f.config.Offer
	first, last, _ := strings.Cut(f.ports, "-")
	var firstErr, lastErr error
	offer.FirstPort, firstErr = strconv.Atoi(first)
	offer.LastPort, lastErr = strconv.Atoi(cmp.Or(last, first))
	if firstErr != nil || lastErr != nil {
		return usagef("--ports %s must be a range such as 20000-29999", words.Quote(f.ports))
	}
	if bind, err := netip.ParseAddr(f.config.Bind); err != nil && f.config.Bind != "" {
		return usagef("--bind %s must be an IP address", words.Quote(f.config.Bind))
	} else if !bind.IsUnspecified() {
		offer.Address = cmp.Or(offer.Address, f.config.Bind)
	}
	offer.Region = fleet.RegionName(cmp.Or(offer.Region, fleet.DefaultRegion))
	complete := *offer
	complete.Name, complete.Address = cmp.Or(offer.Name, "default"), cmp.Or(offer.Address, "localhost")
	if err := complete.Validate(); err != nil {
		return usageError{err}
	}
	return nil
}

// start runs an agent in dir, with the process runtime unless another was chosen.
func (f *nodeFlags) start(ctx context.Context, dir string, dial func(context.Context) (net.Conn, error)) (a *agent.Agent, closeAll func(), err error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	f.config.Dir, f.config.Dial = dir, dial
	if f.kube != nil {
		return f.kube.start(ctx, f.config)
	}
	runtime, err := process.Open(ctx, process.Config{
		Dir: f.config.Dir, FirstPort: f.config.Offer.FirstPort, LastPort: f.config.Offer.LastPort,
		User: f.user, KeeperCommand: []string{executable, "keeper"},
	})
	if err != nil {
		return nil, nil, err
	}
	f.config.Runtime, f.config.GatewayCommand, f.config.GatewayEnv = runtime, []string{executable, "gateway"}, process.Environment()
	return startAgent(ctx, f.config, runtime.Close)
}

func startAgent(ctx context.Context, config agent.Config, closeRuntime func()) (a *agent.Agent, closeAll func(), err error) {
	if a, err = agent.Start(ctx, config); err != nil {
		closeRuntime()
		return nil, nil, err
	}
	return a, func() {
		a.Close()
		closeRuntime()
	}, nil
}

type joinFlags struct {
	urls              []string
	tokenFile, caFile string
	insecure          bool
}

func addJoinFlags(command *cobra.Command) *joinFlags {
	f, flags := &joinFlags{}, command.Flags()
	flags.StringSliceVar(&f.urls, "join", nil, "control's `URL`; several are tried in order")
	flags.StringVar(&f.tokenFile, "token-file", "", "a `FILE` with a token from \"berth token create --role node\"")
	flags.StringVar(&f.caFile, "ca-file", "", "trust only this CA `FILE`, such as control's DIR/ca.pem")
	flags.BoolVar(&f.insecure, "insecure", false, "allow plain HTTP beyond loopback")
	return f
}

func (f *joinFlags) join() (agent.Join, error) {
	join := agent.Join{URLs: f.urls, Token: f.readToken, Insecure: f.insecure}
	if len(f.urls) == 0 || f.tokenFile == "" {
		return join, usagef("--join and --token-file are required")
	}
	if err := join.Validate(); err != nil {
		return join, usageError{err}
	}
	_, err := f.readToken()
	if err == nil {
		join.TLS, err = dialing.Trusting(f.caFile)
	}
	return join, err
}

func (f *joinFlags) readToken() (string, error) {
	text, err := keeper.ReadSecret(f.tokenFile)
	if err != nil {
		return "", fmt.Errorf("the token file: %w", err)
	}
	var fields []string
	for line := range strings.Lines(text) {
		content, _, _ := strings.Cut(line, "#")
		fields = append(fields, strings.Fields(content)...)
	}
	if len(fields) != 1 {
		return "", fmt.Errorf("the token file %s must hold one token and nothing else", f.tokenFile)
	}
	return fields[0], nil
}
