package e2e

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/types"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/envfile"
	"github.com/berth/berth/internal/rpc"
	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

func TestADryRunShowsTheDifferenceAndChangesNothing(t *testing.T) {
	a := awsUp(t, "json")
	a.apply(arena{game: "env: {ADMIN: old-password}", fleet: "warm: 1"})
	server := a.awaitReady(1)[0]
	h := a.settle(home{sleep: onlyTold})
	id := &must(a.Client.GetFleet(t.Context(), &berthv1.GetFleetRequest{Name: "arena"})).Fleet.Id
	a.do(&gamelift.TagResourceInput{ResourceARN: awsARN("fleet", id), Tags: []types.Tag{{Key: new("team"), Value: new("ops\x1b[2J")}}})
	a.do(&gamelift.PutScalingPolicyInput{
		FleetId: id, Name: new("half"), PolicyType: "TargetBased", MetricName: "PercentAvailableGameSessions",
		TargetConfiguration: &types.TargetConfiguration{TargetValue: new(50.0)},
	})
	stored := func() string {
		return a.Must("describe", "game", "arena") + a.Must("describe", "fleet", "arena") + a.Must("audit", "-o", "json")
	}
	write := func(text string) string {
		return a.Write("next.yaml", strings.NewReplacer("$GAME", testrig.TestGame, "$WORLD", testrig.TestWorld).Replace(text))
	}

	before := stored()
	h.world = "seats: 4"
	file := write(arena{game: "env: {ADMIN: new-password}", fleet: "warm: 1\nmax: 7"}.manifest() + "---\n" + h.manifest())
	stdout, foreseen, status := a.Run("apply", "--dry-run", "-f", file)
	a.equal("status after "+foreseen, status, 0)
	a.contains(stdout,
		"game arena would be updated\n  ~ env.ADMIN: \"(hidden)\" -> \"(hidden)\"\ngame home would be unchanged\n",
		"  ~ max: 100 -> 7\n", `  - scaling.policy: "half"`, `  - tags.team: "ops\u001b[2J"`, "  ! would begin a rollout, which replaces 1 idle server ",
		"  ~ seats: 16 -> 4\n  ! would keep running as it is, and restart")
	encoded := a.Must("apply", "--dry-run", "-f", file, "-o", "json")
	var results []struct{ Changes []map[string]any }
	must(0, json.Unmarshal([]byte(encoded), &results))
	a.equal("the hidden change", results[0].Changes, "[map[after:(hidden) before:(hidden) field:env.ADMIN hidden:true]]")
	a.equal("a password shows", strings.Contains(stdout+encoded, "-password"), false)
	a.equal("what is stored", stored(), before)
	a.equal("the server", a.server(server.Id).State, "ready")

	_, warned, _ := a.Run("apply", "-f", file)
	a.contains(warned, "warning: fleet arena: applying drops", "scaling.policy", "tags.team")
	a.equal("the dry run's warnings", foreseen, warned+"This was a dry run: nothing was changed.\n")

	holder := must(net.Listen("tcp", testrig.FreeAddress(t)))
	defer holder.Close()
	file = write("{kind: World, name: other, game: home, ports: {game: " + strconv.Itoa(holder.Addr().(*net.TCPAddr).Port) + "}}")
	_, refusal, _ := a.Run("apply", "-f", file)
	a.fails(1, []string{"apply", "--dry-run", "-f", file}, refusal, "world other on node")
}

func TestAnOlderControlIsNeverSentADryRunAsAnApply(t *testing.T) {
	r := newRig(t)
	older := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasSuffix(request.URL.Path, "/Apply") {
			t.Error("it was applied")
		}
		rpc.Refuse(w, request, fault.NotFound.Errorf("Berth has no route %q", request.URL.Path))
	}))
	defer older.Close()
	r.Env = map[string]string{envfile.URL: older.URL, envfile.Token: "token"}
	r.fails(1, []string{"apply", "--dry-run", "-f", r.Write("berth.yaml", "{kind: Fleet, name: f, game: teeworlds}")}, "too old for --dry-run")
}
