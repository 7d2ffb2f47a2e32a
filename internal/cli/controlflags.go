package cli

import (
	"net/url"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/internal/core/words"
)

const defaultListen = "127.0.0.1:7700"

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
