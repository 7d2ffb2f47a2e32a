// Package client calls Berth's native API from a backend, a tool or a game client.
//
// A Client has every call of the services in package berthv1 as a method, and adds Spawn, Queue and
// Events, which carry on across a restart of Berth.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/envfile"
	services "github.com/berth/berth/proto/berth/v1/berthv1connect"
)

// Config says where Berth is and who is calling.
type Config struct {
	// URL is control's, such as http://127.0.0.1:7700.
	URL   string
	Token string
	// CAFile, if set, holds the only certificates to trust.
	CAFile string
	// Project, if set, lets an operator of the default project act in another.
	Project string
}

// ConfigFromEnv reads BERTH_URL, BERTH_TOKEN, BERTH_CA_FILE and BERTH_PROJECT.
// Without BERTH_URL it finds the installation in this user's default data directory.
func ConfigFromEnv() (Config, error) {
	config := Config{URL: os.Getenv(envfile.URL), Token: os.Getenv(envfile.Token), CAFile: os.Getenv(envfile.CAFile), Project: os.Getenv(envfile.Project)}
	if config.URL != "" && config.Token != "" {
		return config, nil
	}
	if _, set := os.LookupEnv(envfile.Token); set && config.Token == "" {
		// A misspelt shell variable must not turn a call into the operator's.
		return config, errors.New("BERTH_TOKEN is set but empty; unset it to act as the local operator")
	}
	var local map[string]string
	dir, err := envfile.DefaultDataDir()
	if err == nil {
		local, err = envfile.Read(filepath.Join(dir, envfile.Name))
	}
	switch {
	case config.URL != "" && config.URL != local[envfile.URL]:
		// The local token is never sent to another address.
		return config, errors.New("BERTH_URL is set but BERTH_TOKEN is not")
	case errors.Is(err, fs.ErrNotExist):
		return config, errors.New(`found no Berth: start one with "berth up", or set BERTH_URL and BERTH_TOKEN, for example with ". DATA-DIR/env" or the line that the demo has printed`)
	case err != nil:
		return config, fmt.Errorf("find the local Berth: %w", err)
	}
	config.URL, config.Token, config.CAFile = local[envfile.URL], cmp.Or(config.Token, local[envfile.Token]), cmp.Or(config.CAFile, local[envfile.CAFile])
	return config, nil
}

// Client is safe for concurrent use.
type Client struct {
	services.AccessServiceClient
	services.CatalogServiceClient
	services.EventServiceClient
	services.FleetServiceClient
	services.MatchmakingServiceClient
	services.NodeServiceClient
	services.PlacementServiceClient
	services.PresenceServiceClient
	services.ServerServiceClient
	services.SessionServiceClient
	services.WorldServiceClient

	http *dialing.HTTPClient
}

// New returns a client. It connects at its first call.
func New(config Config) (*Client, error) {
	base := strings.TrimSuffix(config.URL, "/")
	if parsed, err := url.Parse(base); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return nil, fmt.Errorf("%q is not a URL such as http://127.0.0.1:7700", config.URL)
	}
	http, err := dialing.NewHTTPClient(strings.TrimSpace(config.Token), config.Project, config.CAFile)
	if err != nil {
		return nil, err
	}
	return &Client{
		AccessServiceClient:      services.NewAccessServiceClient(http, base),
		CatalogServiceClient:     services.NewCatalogServiceClient(http, base),
		EventServiceClient:       services.NewEventServiceClient(http, base),
		FleetServiceClient:       services.NewFleetServiceClient(http, base),
		MatchmakingServiceClient: services.NewMatchmakingServiceClient(http, base),
		NodeServiceClient:        services.NewNodeServiceClient(http, base),
		PlacementServiceClient:   services.NewPlacementServiceClient(http, base),
		PresenceServiceClient:    services.NewPresenceServiceClient(http, base),
		ServerServiceClient:      services.NewServerServiceClient(http, base),
		SessionServiceClient:     services.NewSessionServiceClient(http, base),
		WorldServiceClient:       services.NewWorldServiceClient(http, base),
		http:                     http,
	}, nil
}

// FromEnv is New with ConfigFromEnv.
func FromEnv() (*Client, error) {
	config, err := ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	return New(config)
}

// Close closes the client's idle connections.
func (c *Client) Close() { c.http.Close() }

// Reason returns the exact cause of a call's error, such as "session_full", or "" if Berth gave none.
func Reason(err error) string { return dialing.Reason(err) }
