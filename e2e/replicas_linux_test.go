package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/anishathalye/porcupine"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/gamelift"

	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/proto/berth/v1/berthv1connect"
	"github.com/berth/berth/sdk/client"
)

// It does not run beside the other tests, since it holds a failover to its time.
func TestReplicasLoseNothingWhenTheLeaderOrTheDatabaseFails(t *testing.T) {
	server := testrig.StartPostgres(t)
	database, url := server.NewDatabase()
	r := rig{testrig.New(t), t}
	both := []replica{r.replica("a", "--store", url), r.replica("b", "--store", url)}
	byRole := func() (leader, standby replica) {
		if server.SQL(database, "SELECT url FROM berth_lease") == both[0].env[envfile.URL] {
			return both[0], both[1]
		}
		return both[1], both[0]
	}
	r.Agent("node", "eu", "--join", both[1].env[envfile.URL])
	r.Apply(loadManifest)
	playing := r.spawn(nil)
	alice, seat := r.connect(playing), r.reserve(playing.Session, "alice")
	alice.do("join " + seat)
	load := r.startSeatLoad(r.spawn(nil).Session, both...)
	load.awaitProgress()

	leader, standby := byRole()
	killed := time.Now()
	leader.Stop(syscall.SIGKILL)
	must(persist([]replica{standby}, func(c *client.Client) (*berthv1.ReserveSeatsResponse, error) {
		return c.ReserveSeats(t.Context(), reservation(playing.Session, "bob"))
	}))
	if t.Logf("writes resumed %s after the leader's death", time.Since(killed)); time.Since(killed) > 5*time.Second {
		t.Error("that is more than 5 s")
	}
	load.awaitProgress()
	leader.Start()
	load.awaitProgress()

	// The calls that wait at the paused leader are answered when the seats have long changed.
	leader, standby = byRole()
	leader.Signal(syscall.SIGSTOP)
	await(t, "the standby leads", func() bool { now, _ := byRole(); return now.Role == standby.Role })
	meanwhile := &seatLoad{r: r, replicas: []replica{standby}, session: load.session, began: load.began}
	for i := range 5 {
		r.equal("a visit", meanwhile.visit(fmt.Sprint("meanwhile-", i)), nil)
	}
	leader.Signal(syscall.SIGCONT)
	load.awaitProgress()
	r.awaitOutput(leader.Role, "no longer leading")

	server.Crash()
	_, err := standby.ReserveSeats(t.Context(), reservation(playing.Session, "carol"))
	r.equal(fmt.Sprint("the code of ", err), connect.CodeOf(err), connect.CodeUnavailable)
	alice.do("ping")
	server.Start()
	load.awaitProgress()
	load.stop()

	seats, placements := load.stored(standby.Client)
	r.equal("the seats are those that were acknowledged", seats, slices.Sorted(slices.Values(slices.Concat(load.seats, meanwhile.seats))))
	r.equal("and so are the placements", placements, load.placements)
	history := slices.Concat(load.history, meanwhile.history)
	r.equal(fmt.Sprint(len(history), " calls are linearizable"), porcupine.CheckOperationsTimeout(seatModel(3), history, testrig.Patience), porcupine.Ok)
	r.equal("the checker notices too few seats", porcupine.CheckOperationsTimeout(seatModel(2), history, testrig.Patience), porcupine.Illegal)
	alice.do("ping")
	r.equal("alice's seat", r.seat(seat).State, "active")
}

func TestAStandbyServesEveryKindOfCaller(t *testing.T) {
	r := newRig(t)
	_, url := testrig.StartPostgres(t).NewDatabase()
	public := testrig.FreeAddress(t)
	leader := r.replica("a", "--store", url, "--tls")
	standby := r.replica("b", "--store", url, "--tls", "--public-listen", public)
	r.Env, r.Client = standby.env, standby.Client
	r.equal("the authorities", string(must(os.ReadFile(r.Path("a", "ca.pem")))), string(must(os.ReadFile(r.Path("b", "ca.pem")))))
	r.Agent("node", "eu", "--ca-file", standby.env[envfile.CAFile])
	r.apply(arena{sdk: "gamelift"})
	placed := r.spawn(nil)

	trust := must(dialing.Trusting(standby.env[envfile.CAFile]))
	for _, major := range []int{1, 2} {
		transport := &http.Transport{TLSClientConfig: trust.Clone(), ForceAttemptHTTP2: major == 2}
		defer transport.CloseIdleConnections()
		fleets := must(gamelift.New(gamelift.Options{
			Region: "us-east-1", BaseEndpoint: aws.String(standby.env[envfile.URL]), HTTPClient: &http.Client{Transport: transport},
			// The key is one that the other replica has made.
			Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
				return aws.Credentials{AccessKeyID: leader.env[envfile.AWSAccessKey], SecretAccessKey: leader.env[envfile.AWSSecretKey]}, nil
			}),
		}).ListFleets(t.Context(), &gamelift.ListFleetsInput{}))
		r.equal("fleets", len(fleets.FleetIds), 1)
	}
	grpc := berthv1connect.NewSessionServiceClient(must(dialing.NewHTTPClient(standby.env[envfile.Token], "", standby.env[envfile.CAFile])), standby.env[envfile.URL], connect.WithGRPC())
	r.equal("over gRPC", must(grpc.GetSession(t.Context(), &berthv1.GetSessionRequest{Id: placed.Session})).Session.State, "active")

	outside := func(token string) error {
		c := must(client.New(client.Config{URL: "https://" + public, Token: token, CAFile: standby.env[envfile.CAFile]}))
		defer c.Close()
		return second(c.ListSessions(t.Context(), &berthv1.ListSessionsRequest{}))
	}
	r.refused(outside(standby.env[envfile.Token]), "forbidden")
	r.equal("a player", outside(r.Must("token", "create", "--role", "player", "--player", "alice")), nil)
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, standby.env[envfile.URL]+"/replica/credentials", strings.NewReader("{}")))
	response := must(must(dialing.NewHTTPClient(standby.env[envfile.Token], "", standby.env[envfile.CAFile])).Do(request))
	r.equal("the replicas' own route", []any{response.StatusCode, response.Body.Close()}, []any{http.StatusUnauthorized, nil})

	r.equal("the leader's exit", leader.Stop(syscall.SIGTERM), 0)
	r.awaitOutput(standby.Role, "msg=leading")
	r.connect(placed).do("join " + must(persist([]replica{standby}, func(c *client.Client) (*berthv1.ReserveSeatsResponse, error) {
		return c.ReserveSeats(t.Context(), reservation(placed.Session, "alice"))
	})).Seats[0].Id)
}

func (p replica) readiness() string {
	response := must(http.Get(p.env[envfile.URL] + "/readyz"))
	defer response.Body.Close()
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(must(io.ReadAll(response.Body)))))
}

func TestAMoveToPostgresKeepsThePlayersAndMakesNoSecondInstallation(t *testing.T) {
	r := newRig(t)
	_, url := testrig.StartPostgres(t).NewDatabase()
	control := r.replica("a")
	r.Agent("node", "eu")
	r.apply(arena{sdk: "berth"})
	placed := r.spawn(nil)
	alice := r.connect(placed)
	r.Must("backup", "saved.tar.gz")
	control.Stop(syscall.SIGTERM)

	onSQLite, onPostgres := slices.Clone(control.Args), append(slices.Clone(control.Args), "--store", url)
	r.fails(1, onPostgres, "is an installation on SQLite", "berth restore")
	r.Must("restore", "saved.tar.gz", "--store", url)
	must(0, os.Rename(r.Path("a", "control"), r.Path("old")))
	control.Args = onPostgres
	control.Start()
	alice.do("join " + r.reserve(placed.Session, "alice"))
	standby := r.replica("b", "--store", url)
	r.equal("the roles", []string{control.readiness(), standby.readiness()}, []string{"200 ok: leader", "200 ok: standby"})

	standby.Signal(syscall.SIGSTOP)
	control.Stop(syscall.SIGTERM)
	r.fails(1, onSQLite, "has been a replica on PostgreSQL")
	control.Args = slices.Concat(onPostgres, []string{"--advertise", "http://" + testrig.FreeAddress(t)})
	control.Start()
	standby.Signal(syscall.SIGCONT)
	await(t, "the wrong address is noticed", func() bool { return standby.readiness() == "503 not ready: the leader cannot be reached" })
	r.awaitOutput(standby.Role, "cannot be reached at its --advertise")
	alice.do("ping")
}

func TestAWrongStoreIsNamedWithoutItsPassword(t *testing.T) {
	r := newRig(t)
	for address, cause := range map[string]string{
		"postgres://berth:hunter2@" + testrig.FreeAddress(t) + "/berth": "connection refused",
		"postgres://berth:hunter2@127.0.0.1:port/berth":                 "cannot parse",
		"mysql://berth:hunter2@127.0.0.1/berth":                         "must be sqlite, or a URL",
	} {
		_, stderr, status := r.Run("control", "--data", r.Path("data"), "--store", address)
		r.equal(stderr, []bool{status != 0, strings.Contains(stderr, cause), strings.Contains(stderr, "hunter2")}, []bool{true, true, false})
	}
}
