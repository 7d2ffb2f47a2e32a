package wire_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/types"
	"github.com/aws/smithy-go"

	"github.com/berth/berth/internal/control/gamelift/sigv4"
	"github.com/berth/berth/internal/control/gamelift/wire"
)

// The recordings in testdata are signed with these too.
const accessKey, secretKey = "dummy", "dummy-secret"

type attribute struct {
	S   string
	N   *float64
	SL  []string
	SDM map[string]float64
}

type player struct {
	ID         string               `json:"PlayerId"`
	Attributes map[string]attribute `json:"PlayerAttributes"`
	Latencies  map[string]int       `json:"LatencyInMs"`
}

type startMatchmaking struct {
	ConfigurationName string   `need:""`
	TicketID          string   `json:"TicketId"`
	Players           []player `size:"1..10"`
}

type startPlacement struct {
	ID        string `json:"PlacementId"`
	Queue     string `json:"GameSessionQueueName"`
	Seats     int    `json:"MaximumPlayerSessionCount"`
	Latencies []struct {
		Millis float64 `json:"LatencyInMilliseconds"`
	} `json:"PlayerLatencies"`
}

type describeEvents struct {
	FleetID   string `json:"FleetId"`
	StartTime wire.Time
}

// echo is a GameLift whose answers repeat the request.
type echo struct {
	now   func() time.Time
	calls atomic.Int32
}

func (e *echo) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.calls.Add(1)
	w.Header().Set("Date", e.now().UTC().Format(http.TimeFormat))
	c, operation, _ := wire.Recognize(r)
	reply, err := e.call(c, operation, r)
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		c.Refuse(w, refusal)
	} else {
		c.Reply(w, reply)
	}
}

func (e *echo) call(c wire.Codec, operation string, r *http.Request) (any, error) {
	body, _ := io.ReadAll(r.Body)
	signature, err := sigv4.Parse(r)
	if err != nil {
		return nil, err
	}
	if signature.AccessKey != accessKey {
		return nil, sigv4.UnknownKey()
	}
	if err := signature.Verify(r, body, secretKey, e.now()); err != nil {
		return nil, err
	}
	switch operation {
	case "StartMatchmaking":
		var reply struct{ MatchmakingTicket startMatchmaking }
		return &reply, c.Decode(body, &reply.MatchmakingTicket)
	case "StartGameSessionPlacement":
		var reply struct{ GameSessionPlacement startPlacement }
		return &reply, c.Decode(body, &reply.GameSessionPlacement)
	case "DescribeFleetEvents":
		var in describeEvents
		err := c.Decode(body, &in)
		return map[string][]map[string]wire.Time{"Events": {{"EventTime": in.StartTime}}}, err
	case "ListFleets":
		return nil, c.Decode(body, &struct{}{})
	}
	return nil, &wire.Error{Type: "InternalServiceException", Message: "no " + operation, Status: http.StatusInternalServerError}
}

func (e *echo) client(t *testing.T, key, secret string) *gamelift.Client {
	server := httptest.NewServer(e)
	t.Cleanup(server.Close)
	return gamelift.New(gamelift.Options{
		BaseEndpoint: &server.URL, Region: "us-west-2", HTTPClient: server.Client(),
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: key, SecretAccessKey: secret}, nil
		}),
		Retryer: retry.NewStandard(func(o *retry.StandardOptions) {
			o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
		}),
	})
}

func TestTheGoClientGetsBackWhatItSent(t *testing.T) {
	client := (&echo{now: time.Now}).client(t, accessKey, secretKey)
	players := []types.Player{{
		PlayerId: new(`Zoë "🎲"`), LatencyInMs: map[string]int32{"eu": 20, "us": 70000},
		PlayerAttributes: map[string]types.AttributeValue{
			"skill": {N: new(-0.1)}, "zero": {N: new(0.0)}, "long": {S: new(strings.Repeat("x", 70000))},
			"maps": {SL: []string{"dm1", ""}}, "taste": {SDM: map[string]float64{"dm1": 1e300}},
		},
	}}
	started, err := client.StartMatchmaking(t.Context(), &gamelift.StartMatchmakingInput{ConfigurationName: new("duel"), Players: players})
	if err != nil || !reflect.DeepEqual(started.MatchmakingTicket.Players, players) || started.MatchmakingTicket.TicketId != nil {
		t.Errorf("the ticket is %+v: %v", started, err)
	}

	latencies := []types.PlayerLatency{{LatencyInMilliseconds: new(float32(20.1))}, {LatencyInMilliseconds: new(float32(3))}}
	placed, err := client.StartGameSessionPlacement(t.Context(), &gamelift.StartGameSessionPlacementInput{
		PlacementId: new("p"), GameSessionQueueName: new("q"), MaximumPlayerSessionCount: new(int32(0)), PlayerLatencies: latencies,
	})
	if err != nil || !reflect.DeepEqual(placed.GameSessionPlacement.PlayerLatencies, latencies) || *placed.GameSessionPlacement.MaximumPlayerSessionCount != 0 {
		t.Errorf("the placement is %+v: %v", placed, err)
	}

	for _, at := range []time.Time{time.Unix(1700000000, 0), time.UnixMilli(1700000000001), time.UnixMilli(1700000000123), time.UnixMilli(1700000000999)} {
		events, err := client.DescribeFleetEvents(t.Context(), &gamelift.DescribeFleetEventsInput{FleetId: new("f"), StartTime: &at})
		if err != nil || !events.Events[0].EventTime.Round(time.Millisecond).Equal(at) {
			t.Errorf("%v came back as %+v: %v", at, events, err)
		}
	}

	if _, err := client.ListFleets(t.Context(), nil); err != nil {
		t.Errorf("a call without fields: %v", err)
	}
}

func TestTheGoClientUnderstandsRefusals(t *testing.T) {
	server := &echo{now: time.Now}
	client := server.client(t, accessKey, secretKey)
	_, err := client.StartMatchmaking(t.Context(), &gamelift.StartMatchmakingInput{ConfigurationName: new("duel"), Players: make([]types.Player, 11)})
	if e, ok := errors.AsType[*types.InvalidRequestException](err); !ok || e.ErrorMessage() != "Players must have 1 to 10 entries" {
		t.Errorf("too many players: %v", err)
	}
	if e, ok := errors.AsType[*awshttp.ResponseError](err); !ok || e.ServiceRequestID() == "" || server.calls.Swap(0) != 1 {
		t.Errorf("it has no request id, or was tried again: %v", err)
	}
	_, err = client.ListAliases(t.Context(), nil)
	if _, ok := errors.AsType[*types.InternalServiceException](err); !ok || server.calls.Load() != 3 {
		t.Errorf("a server's fault, after %d calls: %v", server.calls.Load(), err)
	}

	for code, client := range map[string]*gamelift.Client{
		"InvalidSignatureException":   server.client(t, accessKey, "wrong"),
		"UnrecognizedClientException": server.client(t, "wrong", secretKey),
	} {
		_, err := client.ListFleets(t.Context(), nil)
		if e, ok := errors.AsType[smithy.APIError](err); !ok || e.ErrorCode() != code {
			t.Errorf("got %v, want %s", err, code)
		}
	}
}

func TestTheGoClientCorrectsItsClockByTheRefusal(t *testing.T) {
	for _, skew := range []time.Duration{time.Hour, -time.Hour} {
		server := &echo{now: func() time.Time { return time.Now().Add(skew) }}
		if _, err := server.client(t, accessKey, secretKey).ListFleets(t.Context(), nil); err != nil || server.calls.Load() != 2 {
			t.Errorf("%s off, after %d calls: %v", skew, server.calls.Load(), err)
		}
	}
}

// The recordings are one call from @aws-sdk/client-gamelift 3.1188.0 and from the AWS CLI 2.9.19.
func TestRecordedJSONCallsAreServed(t *testing.T) {
	const want = `{"MatchmakingTicket":{"ConfigurationName":"duel","TicketId":"t-1","Players":[{"PlayerId":"Zoë \"🎲\"","PlayerAttributes":` +
		`{"maps":{"SL":["dm1","dm2"]},"mode":{"S":"ctf"},"skill":{"N":1500.5},"taste":{"SDM":{"dm1":0.1}}},"LatencyInMs":{"eu":20}}]}}`
	for _, path := range []string{"testdata/javascript.http", "testdata/cli.http"} {
		recording, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		replay := func(text string, after time.Duration) string {
			r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text)))
			if err != nil {
				t.Fatal(err)
			}
			signed, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
			w := httptest.NewRecorder()
			(&echo{now: func() time.Time { return signed.Add(after) }}).ServeHTTP(w, r)
			return w.Body.String()
		}
		if got := replay(string(recording), 0); got != want {
			t.Errorf("%s: %s", path, got)
		}
		const refused = `{"__type":"InvalidSignatureException","Message":"`
		if got := replay(strings.Replace(string(recording), "1500.5", "9500.5", 1), 0); !strings.HasPrefix(got, refused+"The request signature") {
			t.Errorf("%s with another body: %s", path, got)
		}
		if got := replay(string(recording), time.Hour); !strings.HasPrefix(got, refused+"Signature expired") {
			t.Errorf("%s an hour later: %s", path, got)
		}
	}
}
