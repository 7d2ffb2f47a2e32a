package cli

import (
	"cmp"
	"context"
	"net"
	"regexp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/node/agent"
	"github.com/berth/berth/internal/node/kube"
)

const processRuntime = "process"

var (
	// podFlags are for the Kubernetes runtime alone, and processFlags for the other.
	podFlags     = []string{"kubeconfig", "namespace", "sdk-address", "pod-spec"}
	processFlags = []string{"address", "dns-name", "game-cert", "game-key", "run-as"}

	labelValue = regexp.MustCompile(`[a-zA-Z0-9]$`)
)

type kubeFlags struct {
	runtime, kubeconfig, sdkAddress, podSpecFile string
	config                                       kube.Config
}

func addKubeFlags(command *cobra.Command) *kubeFlags {
	f, flags := &kubeFlags{}, command.Flags()
	flags.StringVar(&f.runtime, "runtime", processRuntime, "the `RUNTIME`: process, or kubernetes for servers that are pods")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "reach Kubernetes through this `FILE` (default: as the pod that the agent runs in)")
	flags.StringVar(&f.config.Namespace, "namespace", "", "the `NAMESPACE` of the servers' pods (default: that of the credentials)")
	flags.StringVar(&f.sdkAddress, "sdk-address", "", "the `HOST:PORT` at which pods reach this agent and its successors, such as a Service")
	flags.StringVar(&f.podSpecFile, "pod-spec", "", "a YAML `FILE` with further fields for each pod's spec, such as nodeSelector")
	return f
}

func (f *kubeFlags) chosen() bool { return f.runtime == string(fleet.Kubernetes) }

// check completes node's offer for the Kubernetes runtime.
func (f *kubeFlags) check(command *cobra.Command, node *nodeFlags) (err error) {
	foreign := podFlags
	if f.chosen() {
		foreign = processFlags
	} else if f.runtime != processRuntime {
		return usagef("--runtime %s must be process or kubernetes", words.Quote(f.runtime))
	}
	for _, name := range foreign {
		if command.Flags().Changed(name) {
			return usagef("--%s does not go with --runtime %s", name, f.runtime)
		}
	}
	if !f.chosen() {
		return nil
	}
	offer := &node.config.Offer
	host, port, _ := net.SplitHostPort(f.sdkAddress)
	if number, err := strconv.ParseUint(port, 10, 16); host == "" || err != nil || number == 0 {
		return usagef("--runtime kubernetes needs --sdk-address HOST:PORT, at which pods reach this agent")
	}
	if !labelValue.MatchString(offer.Name) {
		return usagef("--runtime kubernetes needs a --name that ends with a letter or digit; its pods are labelled with it")
	}
	node.kube = f
	offer.Runtime, offer.Address, node.config.SDKAddress = fleet.Kubernetes, host, f.sdkAddress
	if f.kubeconfig == "" {
		f.config.Access, err = kube.InCluster()
	} else {
		f.config.Access, err = kube.FromKubeconfig(f.kubeconfig)
	}
	if err == nil && f.podSpecFile != "" {
		f.config.PodSpec, err = kube.ReadPodSpec(f.podSpecFile)
	}
	return err
}

// start runs an agent with the Kubernetes runtime.
func (f *kubeFlags) start(ctx context.Context, config agent.Config) (a *agent.Agent, closeAll func(), err error) {
	f.config.Dir, f.config.Node, f.config.FirstPort, f.config.LastPort = config.Dir, config.Offer.Name, config.Offer.FirstPort, config.Offer.LastPort
	f.config.Namespace = cmp.Or(f.config.Namespace, f.config.Access.Namespace, "default")
	runtime, err := kube.Open(ctx, f.config)
	if err != nil {
		return nil, nil, err
	}
	config.Runtime = runtime
	return startAgent(ctx, config, runtime.Close)
}
