package control

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/tenancy"
	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/rpc"
	"github.com/berth/berth/internal/secret"
)

// credentials are an operator's, for the env file.
type credentials struct{ Token, AccessKey, SecretKey string }

func (c *Control) writeEnv(ctx context.Context, dataDir, caFile string, renew func(context.Context, credentials) (credentials, error)) error {
	path := filepath.Join(dataDir, envfile.Name)
	previous, _ := envfile.Read(path) // a missing or damaged file is replaced
	own, err := renew(ctx, credentials{previous[envfile.Token], previous[envfile.AWSAccessKey], previous[envfile.AWSSecretKey]})
	if err != nil {
		return err
	}
	return envfile.Write(path, map[string]string{
		envfile.URL: c.URL, envfile.Token: own.Token, envfile.CAFile: caFile,
		envfile.AWSEndpoint: c.URL, envfile.AWSRegion: session.HomeRegion, envfile.AWSCAFile: caFile,
		envfile.AWSAccessKey: own.AccessKey, envfile.AWSSecretKey: own.SecretKey,
	})
}

// renew keeps the token and the access key that work, and makes another in place of one that does not:
// whoever can run control on the store may operate the installation.
func (t *term) renew(ctx context.Context, own credentials) (credentials, error) {
	keyring := t.backend.Keyring
	if !keyring.IsAdmin(own.Token) {
		own.Token = secret.New()
		if _, err := t.createOperator(ctx, own.Token, false); err != nil {
			return own, err
		}
	}
	// An id is no secret, so the file has to show that it knew the rest.
	if caller, secretKey, _ := keyring.AccessKey(own.AccessKey); caller.Admin && secretKey == own.SecretKey {
		return own, nil
	}
	token, err := t.createOperator(ctx, secret.New(), true)
	own.AccessKey, own.SecretKey = token.AccessKey, keyring.SecretAccessKey(token)
	return own, err
}

func (t *term) createOperator(ctx context.Context, bearer string, accessKey bool) (token access.Token, err error) {
	founder := access.Caller{Role: access.Operator, Project: access.DefaultProject, Admin: true}
	request := tenancy.TokenRequest{Role: access.Operator, Name: "env file", AccessKey: accessKey}
	if err := t.backend.Engine.Insist(ctx, func(tx state.Tx) (err error) {
		token, err = tenancy.CreateToken(tx, founder, request, secret.Hash(bearer), nil)
		return err
	}); err != nil {
		return token, fmt.Errorf("create the first operator's credentials: %w", err)
	}
	return token, nil
}

// credentialsPath is where a standby has the leader check or make the credentials for its env file.
const credentialsPath = "/replica/credentials"

// proof shows that a caller has the master key, and so the database.
func (in installation) proof() string { return secret.Derive(in.master, "replica") }

func (r *replica) serveCredentials(w http.ResponseWriter, request *http.Request, own *term) {
	var previous credentials
	err := fault.Unauthenticated.Errorf("this route is for the replicas of control")
	if subtle.ConstantTimeCompare([]byte(secret.Bearer(request.Header)), []byte(r.proof())) == 1 {
		err = json.NewDecoder(io.LimitReader(request.Body, 4<<10)).Decode(&previous)
	}
	if err == nil {
		previous, err = own.renew(request.Context(), previous)
	}
	if err != nil {
		rpc.Refuse(w, request, err)
		return
	}
	_ = json.NewEncoder(w).Encode(previous) // the standby asks again
}

// renew is term.renew wherever the leader is. It waits out a failover.
func (r *replica) renew(ctx context.Context, previous credentials) (renewed credentials, err error) {
	const attempts = 3
	try := func(route *route) bool {
		if route.own != nil {
			renewed, err = route.own.renew(ctx, previous)
		} else {
			asking, cancel := context.WithTimeout(route.lasting, holdTime)
			defer cancel()
			err = r.forwarder.post(asking, route.URL+credentialsPath, r.proof(), previous, &renewed)
		}
		return err == nil
	}
	for range attempts {
		waitErr := r.await(ctx, try)
		if waitErr == nil {
			return renewed, nil
		}
		err = cmp.Or(err, waitErr)
	}
	return renewed, fmt.Errorf("reach the leader, whose --advertise every replica has to reach: %w", err)
}
