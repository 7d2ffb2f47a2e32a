package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/node/agent"
	"github.com/berth/berth/internal/secret"
)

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
	text, err := secret.ReadFile(f.tokenFile)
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
