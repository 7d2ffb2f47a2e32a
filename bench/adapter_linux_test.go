package bench

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/schemas"
	"github.com/aws/smithy-go/transport/http/protocol/awsjson"

	"github.com/berth/berth/bench/relaybench"
	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func gameLiftClient(r *testrig.Rig, options ...func(*gamelift.Options)) *gamelift.Client {
	keys := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: r.Env[envfile.AWSAccessKey], SecretAccessKey: r.Env[envfile.AWSSecretKey]}, nil
	})
	return gamelift.New(gamelift.Options{
		BaseEndpoint: new(r.Env[envfile.AWSEndpoint]), Region: r.Env[envfile.AWSRegion], Credentials: keys, Retryer: aws.NopRetryer{}, HTTPClient: testrig.AWSHTTP{},
	}, options...)
}

// BenchmarkAdapter compares control's processor time, kernel included, for one call through the GameLift API and through
// the native one in binary protobuf. The three clients take turns and make one call at a time, and the agent is a process
// of its own. A ratio is the median over the turns. The fleet is small, so that the work which both APIs share hides nothing.
func BenchmarkAdapter(b *testing.B) {
	const sessions, turns, calls = 20, 31, 300
	r, ctx := testrig.New(b), b.Context()
	control := r.Control()
	r.Agent("node", "eu")
	r.Apply(fleetOf("", ""))
	var id string
	for i := range sessions {
		id = must(r.Client.Spawn(ctx, &berthv1.CreatePlacementRequest{
			Fleet: "f", Name: fmt.Sprint("room ", i), Properties: map[string]string{"map": fmt.Sprint("dm", i%4), "mode": "ctf"},
		}, nil)).Session
	}
	fleet := must(r.Client.GetFleet(ctx, &berthv1.GetFleetRequest{Name: "f"})).Fleet.Id
	cbor, json := gameLiftClient(r), gameLiftClient(r, func(o *gamelift.Options) { o.Protocol = awsjson.New11(schemas.GameLift) })
	filter, sort := "hasAvailablePlayerSessions = true AND gameSessionProperties.mode = 'ctf'", "creationTimeMillis DESC"

	// Each call reports whether its reply is right. No two get the same name.
	for _, c := range []struct {
		name    string
		native  func(name string) bool
		adapted func(api *gamelift.Client, name string) bool
	}{
		{"read", func(string) bool {
			return must(r.Client.GetSession(ctx, &berthv1.GetSessionRequest{Id: id})).Session.Id == id
		}, func(api *gamelift.Client, _ string) bool {
			return *must(api.DescribeGameSessions(ctx, &gamelift.DescribeGameSessionsInput{GameSessionId: &id})).GameSessions[0].GameSessionId == id
		}},
		{"search", func(string) bool {
			return len(must(r.Client.SearchSessions(ctx, &berthv1.SearchSessionsRequest{Fleet: fleet, Filter: filter, Sort: sort})).Sessions) == sessions
		}, func(api *gamelift.Client, _ string) bool {
			return len(must(api.SearchGameSessions(ctx, &gamelift.SearchGameSessionsInput{FleetId: &fleet, FilterExpression: &filter, SortExpression: &sort})).GameSessions) == sessions
		}},
		{"write", func(name string) bool {
			return must(r.Client.UpdateSession(ctx, &berthv1.UpdateSessionRequest{Id: id, Name: &name})).Session.Name == name
		}, func(api *gamelift.Client, name string) bool {
			return *must(api.UpdateGameSession(ctx, &gamelift.UpdateGameSessionInput{GameSessionId: &id, Name: &name})).GameSession.Name == name
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			names := []string{"native", "json", "cbor"}
			ways := []func(string) bool{c.native, func(name string) bool { return c.adapted(json, name) }, func(name string) bool { return c.adapted(cbor, name) }}
			used := make([][]time.Duration, len(ways))
			for step := range turns * len(ways) {
				// The order shifts with each turn.
				way, before := (step+step/len(ways))%len(ways), must(relaybench.CPUTime(control.PID()))
				for i := range calls {
					if !ways[way](strconv.Itoa(step*calls + i)) {
						b.Fatalf("a wrong reply in %s", names[way])
					}
				}
				used[way] = append(used[way], (must(relaybench.CPUTime(control.PID()))-before)/calls)
			}
			b.ReportMetric(0, "ns/op")
			for way := 1; way < len(ways); way++ {
				ratios := make([]float64, turns)
				for turn := range ratios {
					ratios[turn] = float64(used[way][turn]) / float64(used[0][turn])
				}
				slices.Sort(ratios)
				b.ReportMetric(ratios[turns/2], names[way]+"/native")
			}
			for way, name := range names {
				b.ReportMetric(1000*quantile(used[way], 0.5), name+"-µs")
			}
		})
	}
}
