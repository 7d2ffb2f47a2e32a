package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/gamelift"

	"github.com/berth/berth/internal/envfile"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

const soloRules = `{"ruleLanguageVersion": "1.0", "teams": [{"name": "all", "minPlayers": 1, "maxPlayers": 1}]}`

const routedFleets = `
---
{kind: Fleet, name: spare, game: arena, regions: [us], tags: {team: core}}
---
{kind: Alias, name: live, fleet: arena, title: What players get}
---
{kind: Queue, name: all, destinations: [live, spare], latencyLimits: [{max: 100}]}
`

// spawnedIn runs "berth spawn" and returns the placement's queue, fleet and region.
func (r rig) spawnedIn(args ...string) string {
	r.t.Helper()
	var p struct{ Queue, Fleet, Region string }
	must(0, json.Unmarshal([]byte(r.Must(append([]string{"spawn", "-o", "json"}, args...)...)), &p))
	return p.Queue + "/" + p.Fleet + "/" + p.Region
}

func TestSpawnGoesThroughAliasesAndQueues(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.Control()
	r.Agent("paris", "eu")
	r.Agent("ohio", "us")
	r.apply(arena{fleet: "regions: [eu]\nmax: 2" + routedFleets})
	r.equal("an alias", r.spawnedIn("live"), "/arena/eu")
	r.equal("by latency", r.spawnedIn("--queue", "all", "--latency", "eu=90", "--latency", "us=20"), "all/spare/us")
	r.equal("by destination", r.spawnedIn("--queue", "all"), "all/arena/eu")
	r.equal("past a full fleet", r.spawnedIn("--queue", "all"), "all/spare/us")
	r.fails(1, []string{"spawn", "--queue", "all", "--region", "eu", "--timeout", "300ms"}, "at its max of 2 servers (fleet arena")
	r.fails(1, []string{"spawn", "--queue", "all", "--latency", "eu=101"}, "it has arena in eu, spare in us")
	r.fails(1, []string{"spawn", "--queue", "al"}, `did you mean "all"?`)
	r.fails(2, []string{"spawn", "arena", "--queue", "all"}, "berth spawn FLEET, or")
	r.refused(second(r.mint(r.Client, "alice").CreatePlacement(ctx, &berthv1.CreatePlacementRequest{Queue: "all"})), "forbidden")
	r.equal("the queue's placements", len(r.names("get", "placements", "--queue", "all")), 4)

	r.Apply("{kind: Alias, name: live, fleet: spare}")
	r.equal("a moved alias", r.spawnedIn("live"), "/spare/us")
	r.equal("its sessions", len(r.names("get", "sessions", "--fleet", "live")), 3)
	r.Apply("{kind: Alias, name: live, message: Please update.}")
	r.fails(1, []string{"spawn", "live"}, "Please update.")
	r.refused(second(r.Client.SearchSessions(ctx, &berthv1.SearchSessionsRequest{Fleet: "live"})), "alias_terminal")
}

func TestAFleetScalesWithItsSessions(t *testing.T) {
	r := newRig(t)
	r.Up("--region", "eu")
	r.apply(arena{fleet: "scaling: {idlePercent: 50, regions: {eu: {min: 1, max: 4}}}"})
	r.awaitReady(1)
	r.spawn(nil)
	last := r.spawn(nil)
	r.awaitReady(2)
	r.contains(r.Must("get", "fleets"), "scaled")
	r.Must("end", last.Session)
	r.awaitReady(1)
}

func TestTheCatalogListsTagsAndDeletes(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	control := r.Control()
	r.Write("solo.json", soloRules)
	r.apply(arena{fleet: routedFleets + "---\n{kind: Matchmaker, name: solo, queue: all, rules: ./solo.json}"})
	r.equal("a second apply", strings.Count(r.Must("apply", "-f", "berth.yaml"), "unchanged"), 6)
	r.contains(r.Must("get", "aliases"), "live", "What players get", "arena")
	r.contains(r.Must("get", "queue", "all"), "live, spare", "10m")
	r.contains(r.Must("describe", "queue", "all"), "latencyLimits")

	r.equal("added", r.Must("tag", "fleet", "spare", "stage=a=b"), "fleet spare: stage=a=b, team=core\n")
	r.equal("removed", r.Must("tag", "fleets", "spare", "--remove", "team"), "fleet spare: stage=a=b\n")
	for _, named := range []string{"alias live", "queue all", "matchmaker solo"} {
		r.equal("tagged", r.Must(strings.Fields("tag "+named+" x=1")...), named+": x=1\n")
	}
	r.fails(2, []string{"tag", "session", "s", "x=1"}, "no kind that has tags")
	r.fails(2, []string{"tag", "queue", "all", "x"}, "KEY=VALUE")
	r.fails(1, []string{"tag", "queue", "all", "x=" + strings.Repeat("y", 1025)}, "1024")
	control.Stop(syscall.SIGKILL)
	control.Start()
	r.equal("after a restart", r.Must("tag", "queue", "all"), "queue all: x=1\n")

	r.Must("project", "create", "other")
	backend, stranger := r.As(r.token("backend")), r.As(r.token("operator", "--project", "other"))
	queue := must(backend.GetResource(ctx, &berthv1.GetResourceRequest{Kind: "queue", Name: "all"})).Resource
	r.equal("all kinds", len(must(backend.ListResources(ctx, &berthv1.ListResourcesRequest{})).Resources), 5)
	r.equal("another project's", len(must(stranger.ListResources(ctx, &berthv1.ListResourcesRequest{})).Resources), 0)
	r.refused(second(backend.ListResources(ctx, &berthv1.ListResourcesRequest{Kind: "queues"})), "invalid_argument")
	r.refused(second(backend.TagResource(ctx, &berthv1.TagResourceRequest{Kind: "queue", Name: "all"})), "forbidden")
	r.refused(second(stranger.DeleteResource(ctx, &berthv1.DeleteResourceRequest{Kind: "queue", Name: queue.Id})), "not_found")
	r.refused(second(r.mint(backend, "alice").ListResources(ctx, &berthv1.ListResourcesRequest{})), "forbidden")

	r.fails(1, []string{"delete", "queue", "all"}, "is used by matchmaker solo")
	r.Must("delete", "matchmaker", "solo")
	r.Must("delete", "queue", queue.Id)
	r.Must("delete", "alias", "live")
	r.equal("what is left", append(r.names("get", "queues"), r.names("get", "aliases")...), "[]")
}

func TestTheCatalogHasWhatAnAccessKeyMadeThroughGameLift(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.Control()
	pair := must(envfile.Read(r.Write("keys", r.token("operator", "--access-key"))))
	api := gamelift.New(gamelift.Options{
		BaseEndpoint: new(r.Env[envfile.AWSEndpoint]), Region: r.Env[envfile.AWSRegion],
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: pair[envfile.AWSAccessKey], SecretAccessKey: pair[envfile.AWSSecretKey]}, nil
		}),
	})
	must(api.CreateLocation(ctx, &gamelift.CreateLocationInput{LocationName: new("custom-Desk")}))
	must(api.CreateMatchmakingRuleSet(ctx, &gamelift.CreateMatchmakingRuleSetInput{Name: new("solo"), RuleSetBody: new(soloRules)}))
	r.Apply("{kind: Fleet, name: debug, anywhere: true, regions: [custom-desk]}")
	fleet := must(r.Client.GetFleet(ctx, &berthv1.GetFleetRequest{Name: "debug"})).Fleet
	must(api.RegisterCompute(ctx, &gamelift.RegisterComputeInput{
		FleetId: &fleet.Id, ComputeName: new("laptop"), Location: new("custom-Desk"), IpAddress: new("127.0.0.1"),
	}))

	r.contains(r.Must("get", "fleets"), "(anywhere)")
	r.contains(r.Must("get", "computes"), "laptop", "debug", "custom-desk", "127.0.0.1")
	r.contains(r.Must("describe", "rule-set", "solo"), "ruleLanguageVersion")
	r.equal("a rule set's tags", r.Must("tag", "rule-set", "solo", "x=1"), "rule-set solo: x=1\n")
	r.equal("a location's tags", r.Must("tag", "location", "custom-desk", "x=1"), "location custom-Desk: x=1\n")
	r.fails(2, []string{"tag", "compute", "laptop", "x=1"}, "no kind that has tags")
	r.fails(1, []string{"delete", "location", "custom-Desk"}, "is used by fleet debug")
	for _, named := range [][2]string{{"computes", "laptop"}, {"fleets", "debug"}, {"locations", "custom-Desk"}, {"rule-sets", "solo"}} {
		r.equal(named[0], r.names("get", named[0]), named[1:])
		r.Must("delete", named[0], named[1])
		r.equal(named[0]+" afterwards", r.names("get", named[0]), "[]")
	}
	r.Must("token", "revoke", pair[envfile.AWSAccessKey])
	r.equal("a revoked key works", second(api.ListLocations(ctx, &gamelift.ListLocationsInput{})) == nil, false)
}

func TestAccessKeysAndTheSigningKey(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	control := r.Control()
	printed := r.token("backend", "--access-key", "--key", "ci")
	r.equal("the same key", r.token("backend", "--access-key", "--key", "ci"), printed)
	pair := must(envfile.Read(r.Write("keys", printed)))
	id, secret := pair[envfile.AWSAccessKey], pair[envfile.AWSSecretKey]
	r.equal("the id's length, and whether there is a secret", []any{len(id), secret != ""}, []any{20, true})
	r.refused(second(r.As(secret).ListFleets(ctx, &berthv1.ListFleetsRequest{})), "unauthenticated")
	r.contains(r.Must("get", "tokens"), id, r.Env[envfile.AWSAccessKey])
	r.equal("the secret is listed", strings.Contains(r.Must("get", "tokens", "-o", "json"), secret), false)
	r.fails(1, []string{"token", "create", "--role", "backend", "--key", "ci"}, "a different token")
	r.fails(1, []string{"token", "create", "--role", "player", "--player", "alice", "--access-key"}, "access key")
	r.contains(r.Must("token", "revoke", id), "revoked")

	signing := r.Must("token", "signing-key")
	encoded, ok := strings.CutPrefix(strings.TrimSpace(signing), "whsec_")
	r.equal("the prefix and the bytes", []any{ok, len(must(base64.StdEncoding.DecodeString(encoded)))}, []any{true, 32})
	r.refused(second(r.As(r.token("backend")).GetSigningKey(ctx, &berthv1.GetSigningKeyRequest{})), "forbidden")
	r.Must("project", "create", "other")
	r.equal("another project has the same", r.Must("token", "signing-key", "--project", "other") == signing, false)

	afterRestart := func() map[string]string {
		control.Stop(syscall.SIGKILL)
		control.Start()
		return must(envfile.Read(r.Path("control", envfile.Name)))
	}
	r.equal("the env file", afterRestart(), r.Env)
	r.equal("the signing key", r.Must("token", "signing-key"), signing)
	r.Must("token", "revoke", r.Env[envfile.AWSAccessKey])
	r.equal("a revoked key stays in the env file", afterRestart()[envfile.AWSAccessKey] == r.Env[envfile.AWSAccessKey], false)
}
