package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/schemas"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	"github.com/aws/smithy-go/transport/http/protocol/awsjson"

	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

var awsProtocols = map[string]func(*gamelift.Options){
	"cbor": func(*gamelift.Options) {},
	"json": func(o *gamelift.Options) { o.Protocol = awsjson.New11(schemas.GameLift) },
}

// awsProtocol sends requests, and refuses those that are not in the encoding that it names.
type awsProtocol string

func (p awsProtocol) Do(r *http.Request) (*http.Response, error) {
	if kind := r.Header.Get("Content-Type"); !strings.Contains(kind, string(p)) {
		return nil, fmt.Errorf("the client sends %s, not %s", kind, p)
	}
	return testrig.AWSHTTP{}.Do(r)
}

// awsRig is "berth up" in the region eu, with AWS's client. That makes no second attempt.
type awsRig struct {
	rig
	up  *testrig.Role
	ctx context.Context
	api *gamelift.Client
}

func awsUp(t *testing.T, protocol string, options ...func(*gamelift.Options)) awsRig {
	r := newRig(t)
	return awsOn(r, r.Up("--region", "eu"), protocol, options...)
}

func awsOn(r rig, up *testrig.Role, protocol string, options ...func(*gamelift.Options)) awsRig {
	return awsRig{r, up, r.t.Context(), gamelift.New(gamelift.Options{
		BaseEndpoint: new(r.Env[envfile.AWSEndpoint]), Region: r.Env[envfile.AWSRegion], Credentials: awsKeys(r.Env),
		Retryer: aws.NopRetryer{}, HTTPClient: awsProtocol(protocol),
	}, append(options, awsProtocols[protocol])...)}
}

func awsInEachProtocol(t *testing.T, test func(awsRig)) {
	t.Parallel()
	for protocol := range awsProtocols {
		t.Run(protocol, func(t *testing.T) { test(awsUp(t, protocol)) })
	}
}

// awsKeys holds the variables of an env file.
type awsKeys map[string]string

func (env awsKeys) Retrieve(context.Context) (aws.Credentials, error) {
	return aws.Credentials{AccessKeyID: env[envfile.AWSAccessKey], SecretAccessKey: env[envfile.AWSSecretKey]}, nil
}

func (a awsRig) with(change func(*gamelift.Options)) awsRig {
	a.api = gamelift.New(a.api.Options(), change, func(o *gamelift.Options) { o.Protocol = a.api.Options().Protocol })
	return a
}

// withKey calls with a new access key. args are its role, and further flags of "berth token create".
func (a awsRig) withKey(args ...string) awsRig {
	keys := awsKeys(must(envfile.Read(a.Write("keys", a.token(append(args, "--access-key")...)))))
	return a.with(func(o *gamelift.Options) { o.Credentials = keys })
}

func awsOperation(input any) string {
	return strings.TrimSuffix(reflect.TypeOf(input).Elem().Name(), "Input")
}

// call sends an input to its operation, past the client's own check for required fields.
func (a awsRig) call(input any) (any, error) {
	unchecked := gamelift.WithAPIOptions(func(stack *middleware.Stack) error {
		_, _ = stack.Initialize.Remove("OperationInputValidation") // an operation without required fields has none
		return nil
	})
	results := reflect.ValueOf(a.api).MethodByName(awsOperation(input)).Call([]reflect.Value{reflect.ValueOf(a.ctx), reflect.ValueOf(input), reflect.ValueOf(unchecked)})
	err, _ := reflect.TypeAssert[error](results[1])
	return results[0].Interface(), err
}

func (a awsRig) emptyInput(operation string) any {
	return reflect.New(reflect.ValueOf(a.api).MethodByName(operation).Type().In(1).Elem()).Interface()
}

// do sends an input that has to succeed.
func (a awsRig) do(input any) any {
	a.t.Helper()
	output, err := a.call(input)
	if err != nil {
		a.t.Fatal(err)
	}
	return output
}

// awsRefused requires that an input gets an error of AWS's type E, and returns its message. That has to have each of parts.
func awsRefused[E smithy.APIError](a awsRig, input any, parts ...string) string {
	a.t.Helper()
	_, err := a.call(input)
	refusal, ok := errors.AsType[E](err)
	if !ok {
		a.t.Fatalf("%s: got %v, want a %T with %q", awsOperation(input), err, refusal, parts)
	}
	a.contains(refusal.ErrorMessage(), parts...)
	return refusal.ErrorMessage()
}

func (a awsRig) invalid(input any, parts ...string) {
	a.t.Helper()
	awsRefused[*types.InvalidRequestException](a, input, parts...)
}

func (a awsRig) notFound(input any) {
	a.t.Helper()
	awsRefused[*types.NotFoundException](a, input)
}

// awsFits reports whether got has all of want's fields, at every depth. Lists have to be of the same length, and "*" is anything but null.
func awsFits(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		for name, value := range want {
			field, has := fields[name]
			ok = ok && has && awsFits(field, value)
		}
		return ok
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(list, want, awsFits)
	}
	return got == want || want == "*" && got != nil
}

// awsMisfit compares a value with a JSON pattern, into which it formats args as JSON.
func awsMisfit(value any, pattern string, args []any) string {
	encoded := make([]any, len(args))
	for i, arg := range args {
		encoded[i] = must(json.Marshal(arg))
	}
	var got, want any
	text, pattern := must(json.Marshal(value)), fmt.Sprintf(pattern, encoded...)
	must(0, errors.Join(json.Unmarshal(text, &got), json.Unmarshal([]byte(pattern), &want)))
	if awsFits(got, want) {
		return ""
	}
	return fmt.Sprintf("got %s\nwant %s", text, pattern)
}

func (a awsRig) shows(value any, pattern string, args ...any) {
	a.t.Helper()
	if misfit := awsMisfit(value, pattern, args); misfit != "" {
		a.t.Fatal(misfit)
	}
}

// gives requires that the output for an input fits a pattern.
func (a awsRig) gives(input any, pattern string, args ...any) {
	a.t.Helper()
	a.shows(a.do(input), pattern, args...)
}

// soonGives repeats a call until its output fits.
func (a awsRig) soonGives(input any, pattern string, args ...any) {
	a.t.Helper()
	var misfit string
	if !testrig.Within(testrig.Patience, func() bool { misfit = awsMisfit(a.do(input), pattern, args); return misfit == "" }) {
		a.t.Fatal(misfit)
	}
}

// pages reads a list two entries at a time. It requires the entries that one page has, and that a wrong token is refused.
func (a awsRig) pages(input any, list string, count int) {
	a.t.Helper()
	in := reflect.ValueOf(input).Elem()
	whole := reflect.ValueOf(a.do(input)).Elem().FieldByName(list)
	a.equal("the entries of "+awsOperation(input), whole.Len(), count)
	in.FieldByName("Limit").Set(reflect.ValueOf(new(int32(2))))
	for start := 0; start < count; start += 2 {
		out := reflect.ValueOf(a.do(input)).Elem()
		a.shows(out.FieldByName(list).Interface(), "%s", whole.Slice(start, min(start+2, count)).Interface())
		token := out.FieldByName("NextToken")
		a.equal("the page is the last", token.IsNil(), start+2 >= count)
		if !token.IsNil() {
			in.FieldByName("NextToken").Set(reflect.ValueOf(new("x" + token.Elem().String())))
			a.invalid(input, "oken")
		}
		in.FieldByName("NextToken").Set(token)
	}
}

func awsARN(resource string, name *string) *string {
	return new("arn:aws:gamelift:us-east-1:000000000000:" + resource + "/" + *name)
}

func awsProperties(pairs ...string) (list []types.GameProperty) {
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, types.GameProperty{Key: &pair[0], Value: &pair[1]})
	}
	return list
}

func (a awsRig) native(kind string, name *string) *berthv1.Resource {
	return must(a.Client.GetResource(a.ctx, &berthv1.GetResourceRequest{Kind: kind, Name: *name})).Resource
}

// managedFleet applies an arena on the GameLift SDK, and returns the id of its fleet.
func (a awsRig) managedFleet(game arena) *string {
	game.sdk, game.flags = "gamelift", game.flags+" -light"
	a.apply(game)
	return &a.native("fleet", new("arena")).Id
}

// anywhereFleet makes a fleet without servers in a location that exists.
func (a awsRig) anywhereFleet(name, location string) *string {
	return a.do(&gamelift.CreateFleetInput{
		Name: &name, ComputeType: types.ComputeTypeAnywhere, Locations: []types.LocationConfiguration{{Location: &location}},
	}).(*gamelift.CreateFleetOutput).FleetAttributes.FleetId
}

func (a awsRig) aliasFor(name string, fleet *string) *string {
	return a.do(&gamelift.CreateAliasInput{
		Name: &name, RoutingStrategy: &types.RoutingStrategy{Type: types.RoutingStrategyTypeSimple, FleetId: fleet},
	}).(*gamelift.CreateAliasOutput).Alias.AliasId
}

// queueFor returns the ARN of a new queue.
func (a awsRig) queueFor(name string, fleet *string) *string {
	return a.do(&gamelift.CreateGameSessionQueueInput{
		Name: &name, Destinations: []types.GameSessionQueueDestination{{DestinationArn: awsARN("fleet", fleet)}},
	}).(*gamelift.CreateGameSessionQueueOutput).GameSessionQueue.GameSessionQueueArn
}

// duel makes a rule set for two teams of one or two players, and returns a configuration for it that is yet to be created.
func (a awsRig) duel(name string, queue *string) *gamelift.CreateMatchmakingConfigurationInput {
	a.do(&gamelift.CreateMatchmakingRuleSetInput{Name: &name, RuleSetBody: new(teamsOf(1, 2, ""))})
	return &gamelift.CreateMatchmakingConfigurationInput{
		Name: &name, RuleSetName: &name, GameSessionQueueArns: []string{*queue}, RequestTimeoutSeconds: new(int32(600)), AcceptanceRequired: new(false),
	}
}

func awsPlayer(id string, skill float64) types.Player {
	return types.Player{PlayerId: &id, PlayerAttributes: map[string]types.AttributeValue{"skill": {N: &skill}}}
}

// activeSession creates a session and waits until its game has activated it.
func (a awsRig) activeSession(fleet *string, name string, seats int32, properties ...string) *string {
	id := a.do(&gamelift.CreateGameSessionInput{
		FleetId: fleet, Name: &name, MaximumPlayerSessionCount: &seats, GameProperties: awsProperties(properties...),
	}).(*gamelift.CreateGameSessionOutput).GameSession.GameSessionId
	awaitState(a.rig, a.session, *id, "active")
	return id
}

// game connects to a session's server, at the address that the GameLift API gives.
func (a awsRig) game(session *string) player {
	s := a.do(&gamelift.DescribeGameSessionsInput{GameSessionId: session}).(*gamelift.DescribeGameSessionsOutput).GameSessions[0]
	return a.connect(&berthv1.Placement{Host: *s.IpAddress, Ports: map[string]int32{"game": *s.Port}})
}

func (a awsRig) gameSees(session *string, pattern string, args ...any) {
	a.t.Helper()
	var seen any
	a.game(session).do("session", &seen)
	a.shows(seen, pattern, args...)
}

// runs waits until so many servers are ready, and no others than those and the busy ones have a process.
func (a awsRig) runs(ready, busy int) []*berthv1.Server {
	a.t.Helper()
	servers := a.awaitReady(ready)
	await(a.t, fmt.Sprint(ready+busy, " servers run"), func() bool {
		return len(a.servers(&berthv1.Filter{LiveOnly: true})) == ready+busy && len(a.Processes()) == ready+busy
	})
	return servers
}
