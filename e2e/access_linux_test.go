package e2e

import (
	"crypto/tls"
	"encoding/pem"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"connectrpc.com/connect"
	"connectrpc.com/grpcreflect"

	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/proto/berth/v1/berthv1connect"
	"github.com/berth/berth/sdk/client"
)

func (r rig) token(args ...string) string {
	return strings.TrimSpace(r.Must(append([]string{"token", "create", "--role"}, args...)...))
}

func (r rig) mint(backend *client.Client, player string) *client.Client {
	return r.As(must(backend.CreateToken(r.t.Context(), &berthv1.CreateTokenRequest{Role: "player", Player: player})).Secret)
}

func TestAPlayerSpawnsWithinAQuotaAndSeesOnlyItsOwn(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.Up()
	r.apply(arena{sdk: "berth", fleet: "seats: 4"})
	backend := r.As(r.token("backend"))
	alice, bob := r.mint(backend, "alice"), r.mint(backend, "bob")
	request := &berthv1.CreatePlacementRequest{Fleet: "arena", Key: "same"}

	r.refused(second(alice.CreatePlacement(ctx, &berthv1.CreatePlacementRequest{Fleet: "arena", Seats: 5})), "invalid_argument")
	hers, his := must(alice.Spawn(ctx, request, nil)), must(bob.Spawn(ctx, request, nil))
	r.equal("one key gives two players one placement", hers.Id == his.Id, false)
	r.refused(second(alice.CreatePlacement(ctx, &berthv1.CreatePlacementRequest{Fleet: "arena"})), "quota_exceeded")

	data := &berthv1.GetFinalizationDataRequest{Id: hers.Id}
	r.equal("for the requester", must(r.mint(backend, "alice").GetFinalizationData(ctx, data)).Data["password"], "for "+hers.Server)
	r.equal("for an operator", must(r.Client.GetFinalizationData(ctx, data)).Data["password"], "for "+hers.Server)
	r.refused(second(backend.GetFinalizationData(ctx, data)), "forbidden")
	r.equal("in a backend's list", must(backend.ListPlacements(ctx, &berthv1.ListPlacementsRequest{})).Placements[0].FinalizationData, map[string]string{})

	r.refused(second(bob.GetFinalizationData(ctx, data)), "not_found")
	r.refused(second(bob.AbortPlacement(ctx, &berthv1.AbortPlacementRequest{Id: hers.Id})), "not_found")
	r.refused(second(bob.GetSession(ctx, &berthv1.GetSessionRequest{Id: hers.Session})), "not_found")
	r.refused(second(bob.ReserveSeats(ctx, reservation(hers.Session, "bob"))), "not_found")
	watch := must(bob.WatchPlacement(ctx, &berthv1.WatchPlacementRequest{Id: hers.Id}))
	watch.Receive()
	r.refused(watch.Err(), "not_found")
	r.equal("his list", len(must(bob.ListPlacements(ctx, &berthv1.ListPlacementsRequest{})).Placements), 1)

	r.refused(second(alice.ReserveSeats(ctx, reservation(hers.Session, "mallory"))), "forbidden")
	seat := must(alice.ReserveSeats(ctx, reservation(hers.Session, "alice"))).Seats[0]
	r.refused(second(bob.GetSeat(ctx, &berthv1.GetSeatRequest{Id: seat.Id})), "not_found")
	r.refused(second(bob.ListSeats(ctx, &berthv1.ListSeatsRequest{Player: "alice"})), "forbidden")
	r.equal("her seats in his list", len(must(bob.ListSeats(ctx, &berthv1.ListSeatsRequest{Session: hers.Session})).Seats), 0)

	r.connect(hers).do("end")
	awaitState(r, r.session, hers.Session, "ended")
	must(alice.Spawn(ctx, &berthv1.CreatePlacementRequest{Fleet: "arena"}, nil))
	await(t, "a flood is refused", func() bool {
		return client.Reason(second(bob.ListPlacements(ctx, &berthv1.ListPlacementsRequest{}))) == "rate_limited"
	})
}

func TestRolesAndProjectsBoundEveryToken(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.Up("--name", "solo")
	r.apply(arena{})
	p := r.spawn(nil)
	r.Must("project", "create", "other")
	stranger, backend := r.As(r.token("operator", "--project", "other")), r.As(r.token("backend"))

	r.refused(second(r.As("").ListNodes(ctx, &berthv1.ListNodesRequest{})), "unauthenticated")
	r.refused(second(r.As(r.token("node")).ListNodes(ctx, &berthv1.ListNodesRequest{})), "forbidden")
	r.refused(second(backend.Apply(ctx, &berthv1.ApplyRequest{})), "forbidden")
	r.refused(second(backend.CreateToken(ctx, &berthv1.CreateTokenRequest{Role: "operator"})), "forbidden")
	r.refused(second(r.mint(backend, "alice").CreateToken(ctx, &berthv1.CreateTokenRequest{Role: "player", Player: "bob"})), "forbidden")
	r.fails(1, []string{"token", "create", "--role", "server"}, "its agent issues it")

	r.refused(second(stranger.EndSession(ctx, &berthv1.EndSessionRequest{Id: p.Session})), "not_found")
	r.refused(second(stranger.CreatePlacement(ctx, &berthv1.CreatePlacementRequest{Fleet: "arena"})), "not_found")
	r.refused(second(stranger.DrainNode(ctx, &berthv1.DrainNodeRequest{Name: "solo"})), "forbidden")
	r.refused(second(stranger.CreateToken(ctx, &berthv1.CreateTokenRequest{Role: "node"})), "forbidden")
	r.equal("another project's servers", len(must(stranger.ListServers(ctx, &berthv1.ListServersRequest{})).Servers), 0)
	r.equal("the same for an admin there", r.Must("get", "sessions", "--project", "other", "-o", "json"), "[]\n")
	r.Must("delete", "project", "other")
	r.refused(second(stranger.ListFleets(ctx, &berthv1.ListFleetsRequest{})), "unauthenticated")
	r.fails(1, []string{"project", "create", "other"}, "was deleted")
}

func TestRevocationReachesStreamsPlayersAndNodes(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	control := r.Control()
	agent := r.Agent("paris", "eu")
	secret := r.token("backend", "--key", "web")
	r.equal("the same key", r.token("backend", "--key", "web"), secret)
	backend := r.As(secret)
	alice := r.mint(backend, "alice")
	events := must(backend.WatchEvents(ctx, &berthv1.WatchEventsRequest{}))
	events.Receive()

	r.Must("token", "revoke", secret)
	events.Receive()
	r.refused(events.Err(), "unauthenticated")
	control.Stop(syscall.SIGKILL)
	control.Start()
	r.fails(1, []string{"token", "create", "--role", "backend", "--key", "web"}, "use a new key")
	for _, revoked := range []*client.Client{backend, alice} {
		r.refused(second(revoked.ListSessions(ctx, &berthv1.ListSessionsRequest{})), "unauthenticated")
	}
	brief := r.As(r.token("backend", "--lifetime", "500ms"))
	await(t, "the token has expired", func() bool { return second(brief.ListNodes(ctx, &berthv1.ListNodesRequest{})) != nil })

	r.awaitNode("ready")
	r.fails(1, append(slices.Clone(agent.Args), "--data", r.Path("impostor")), "belongs to an agent with another data directory")
	r.Must("token", "revoke", strings.TrimSpace(string(must(os.ReadFile(r.Path("paris.token"))))))
	r.awaitNode("unknown")
	r.fails(1, append(slices.Clone(agent.Args), "--data", r.Path("late")), "refused the node token")
	r.Write("paris.token", "# replaced\r\n"+r.token("node")+"\r\n")
	r.awaitNode("ready")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	t.Run("own authority", func(t *testing.T) {
		r := newRig(t)
		r.Control("--tls")
		r.contains(r.Env["BERTH_URL"], "https://")
		agent := r.Agent("paris", "eu", "--ca-file", r.Env["BERTH_CA_FILE"])
		r.apply(arena{})
		r.spawn(nil)
		r.fails(1, append(slices.Clone(agent.Args), "--data", r.Path("other"), "--ca-file", r.Path("control", "games-ca.pem")), "unknown authority", "--ca-file")
		r.Env["BERTH_URL"] = strings.Replace(r.Env["BERTH_URL"], "https:", "http:", 1)
		r.fails(1, []string{"get", "nodes"}, "use https://")
	})
	t.Run("the operator's certificates", func(t *testing.T) {
		r := newRig(t)
		authority := must(pki.OpenAuthority("test", disk.Keep, r.Path("ca.key"), r.Path("ca.pem")))
		key, keyPEM, _ := pki.NewKey()
		chain := must(authority.Issue(key.Public(), []string{"localhost"}))
		certFile, keyFile := r.Write("cert.pem", string(chain)), r.Write("key.pem", string(keyPEM))
		r.Up("--tls-cert", certFile, "--tls-key", keyFile, "--game-cert", certFile, "--game-key", keyFile)
		r.contains(r.Env["BERTH_URL"], "https://localhost:")
		r.fails(1, []string{"get", "nodes"}, "unknown authority")
		r.Env["BERTH_CA_FILE"] = r.Path("ca.pem")
		r.Client = r.As(r.Env["BERTH_TOKEN"])
		r.apply(arena{sdk: "berth"})
		var certificate struct{ PEM string }
		r.connect(r.spawn(nil)).do("certificate", &certificate)
		leaf, _ := pem.Decode(chain)
		r.equal("the game's certificate", certificate.PEM, string(pem.EncodeToMemory(leaf)))
		_, err := tls.Dial("tcp", strings.TrimPrefix(r.Env["BERTH_URL"], "https://"), &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11})
		r.contains(err.Error(), "protocol version")
	})
	t.Run("none beyond loopback", func(t *testing.T) {
		r := newRig(t)
		r.fails(1, []string{"control", "--data", r.Path("c"), "--listen", ":0"}, "--tls", "--insecure")
		r.fails(2, []string{"agent", "--data", r.Path("a"), "--join", "http://control.invalid:7700", "--token-file", "none"}, "in the clear")
	})
}

func TestThePublicListenerServesOnlyPlayersAndKnownOrigins(t *testing.T) {
	r := newRig(t)
	public := testrig.FreeAddress(t)
	r.Up("--public-listen", public, "--cors-origin", "https://play.test")
	call := func(method, token, origin string) *http.Response {
		request := must(http.NewRequest(method, "http://"+public+berthv1connect.PlacementServiceListPlacementsProcedure, strings.NewReader("{}")))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Origin": {origin}, "Content-Type": {"application/json"}}
		response := must(http.DefaultClient.Do(request))
		response.Body.Close()
		return response
	}
	r.equal("a player", call("POST", r.token("player", "--player", "alice"), "").StatusCode, 200)
	r.equal("an operator", call("POST", r.Env["BERTH_TOKEN"], "").StatusCode, 403)
	r.equal("a known origin", call("OPTIONS", "", "https://play.test").Header.Get("Access-Control-Allow-Origin"), "https://play.test")
	r.equal("another origin", call("OPTIONS", "", "https://evil.test").Header.Get("Access-Control-Allow-Origin"), "")
}

func TestGRPCReflectionListsTheServices(t *testing.T) {
	r := newRig(t)
	r.Control()
	protocols := &http.Protocols{}
	protocols.SetUnencryptedHTTP2(true)
	reflection := grpcreflect.NewClient(&http.Client{Transport: &http.Transport{Protocols: protocols}}, r.Env["BERTH_URL"], connect.WithGRPC())
	stream := reflection.NewStream(t.Context(), grpcreflect.WithRequestHeaders(http.Header{"Authorization": {"Bearer " + r.Env["BERTH_TOKEN"]}}))
	defer stream.Close()
	r.equal("listed", slices.Contains(must(stream.ListServices()), berthv1connect.PlacementServiceName), true)
	r.equal("described", must(stream.FileContainingSymbol(berthv1connect.PlacementServiceName))[0].GetPackage(), "berth.v1")
	r.equal("without a token", connect.CodeOf(second(reflection.NewStream(t.Context()).ListServices())), connect.CodeUnauthenticated)
}
