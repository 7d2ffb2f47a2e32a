package cli

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/node/agent"
	"github.com/berth/berth/internal/node/process"
)

const defaultPorts = "20000-29999"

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
