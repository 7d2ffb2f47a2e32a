package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/berth/berth/internal/envfile"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

type auditEntry struct {
	ID, Token, TokenName, API, Call, Outcome string
	Target                                   map[string]string
	Changed                                  []string
	Omitted                                  int
}

func (e auditEntry) String() string {
	return fmt.Sprint(e.API, " ", e.Call, " ", e.Target, " ", e.Outcome)
}

func (r rig) audit(args ...string) (entries []auditEntry) {
	r.t.Helper()
	must(0, json.Unmarshal([]byte(r.Must(append([]string{"audit", "-o", "json"}, args...)...)), &entries))
	return entries
}

// post makes a native call with a body as it is, and returns the status.
func (r rig) post(token, path, body string) int {
	request := must(http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.Env[envfile.URL]+path, strings.NewReader(body)))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	return response.StatusCode
}

func TestTheAuditTrailSaysWhoDidWhatAndKeepsNoSecret(t *testing.T) {
	a := awsUp(t, "cbor")
	r, ctx := a.rig, t.Context()
	deployer := must(r.Client.CreateToken(ctx, &berthv1.CreateTokenRequest{Role: "operator", Name: "deploy \u202e"}))
	backend := r.token("backend")
	r.apply(arena{sdk: "berth"})
	h := r.settle(home{sleep: onlyTold})
	start := len(r.audit())
	r.equal("what an apply changed", r.audit()[start-2].Changed, "[game/arena fleet/arena]")

	as := r.As(deployer.Secret)
	session := must(as.CreatePlacement(ctx, &berthv1.CreatePlacementRequest{
		Fleet: "arena", Name: "private", Data: "private", Key: "private", Properties: map[string]string{"private": "private"}, Wait: true,
	})).Placement.Session
	must(r.As(backend).ReserveSeats(ctx, reservation(session, "alice")))
	must(as.ListFleets(ctx, &berthv1.ListFleetsRequest{}))
	must(as.SendConsoleLine(ctx, &berthv1.SendConsoleLineRequest{Name: h.name, Line: "password private"}))
	r.refused(second(as.DeleteFleet(ctx, &berthv1.DeleteFleetRequest{Name: "\x1b[2Jgone"})), "not_found")
	r.equal("the status for broken JSON", r.post(deployer.Secret, "/berth.v1.FleetService/DeleteFleet", `{"private`), http.StatusBadRequest)
	must(as.RevokeToken(ctx, &berthv1.RevokeTokenRequest{Id: backend}))
	a.do(&gamelift.CreateLocationInput{LocationName: new("custom-home")})
	a.do(&gamelift.ListLocationsInput{})
	a.do(&gamelift.UpdateGameSessionInput{GameSessionId: &session, Name: new("private")})
	a.notFound(&gamelift.DeleteGameSessionQueueInput{Name: new("none")})
	r.Must("backup", r.Path("backup"))

	a.up.Stop(syscall.SIGKILL)
	a.up.Start()
	entries := r.audit()[start:]
	r.equal("the trail", entries, []string{
		"native CreatePlacement map[fleet:arena] ok",
		"native SendConsoleLine map[name:home] ok",
		"native DeleteFleet map[name:\x1b[2Jgone] not_found",
		"native DeleteFleet map[] invalid_argument",
		"native RevokeToken map[id:(secret)] ok",
		"gamelift CreateLocation map[location:custom-home] ok",
		"gamelift UpdateGameSession map[session:" + session + "] ok",
		"gamelift DeleteGameSessionQueue map[name:none] not_found",
		"native backup map[] ok",
	})
	r.equal("who it was", entries[0].Token+entries[0].TokenName, deployer.Token.Id+"deploy \u202e")
	r.equal("that token's entries", r.audit("--token", deployer.Token.Id), entries[:5])
	r.fails(1, []string{"audit", "--token", "deployer"}, `"deployer"`)
	r.equal("the access key's", r.audit("--token", r.Env[envfile.AWSAccessKey]), entries[5:8])
	r.equal("a page", r.audit("--limit", "2", "--before", entries[4].ID), entries[2:4])
	text, all := r.Must("audit"), r.Must("audit", "-o", "json")
	r.contains(text, `name=\x1b[2Jgone`, `deploy \u202e`, "game/arena fleet/arena")
	r.equal("control characters reach the terminal", strings.ContainsAny(text, "\x1b\u202e"), false)
	for _, secret := range []string{"private", backend, deployer.Secret} {
		r.equal(secret+" is in the trail", strings.Contains(all, secret), false)
	}
}

func TestEachProjectHasItsOwnAuditTrail(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.Control()
	r.Must("project", "create", "guest")
	guest := r.As(r.token("operator", "--project", "guest"))
	r.refused(second(guest.CreateProject(ctx, &berthv1.CreateProjectRequest{Name: "mine"})), "forbidden")
	r.Must("project", "create", "hidden", "--project", "guest")
	r.equal("the guest's trail", r.audit("--project", "guest"), []string{"native CreateToken map[role:operator] ok", "native CreateProject map[] forbidden"})
	r.equal("what the guest reads", len(must(guest.ListAuditEntries(ctx, &berthv1.ListAuditEntriesRequest{})).Entries), 2)
	r.equal("the default project's", r.audit(), []string{"native CreateProject map[name:guest] ok", "native CreateProject map[name:hidden] ok"})
	r.refused(second(r.As(r.token("backend")).ListAuditEntries(ctx, &berthv1.ListAuditEntriesRequest{})), "forbidden")
}

func TestEveryNativeCallIsAuditedOrCommitsNothing(t *testing.T) {
	r := newRig(t)
	r.Control()
	commits := func() float64 { return r.scrape(r.Env[envfile.Token])["berth_store_commit_seconds_count"] }
	last := func() *berthv1.AuditEntry {
		return must(r.Client.ListAuditEntries(t.Context(), &berthv1.ListAuditEntriesRequest{Page: &berthv1.Page{Size: 1, NewestFirst: true}})).Entries[0]
	}
	audited, token := 0, r.token("operator")
	protoregistry.GlobalFiles.RangeFilesByPackage("berth.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				method, before := service.Methods().Get(j), commits()
				r.post(token, fmt.Sprintf("/%s/%s", service.FullName(), method.Name()), "{}")
				if last().Call == string(method.Name()) {
					audited++
				} else {
					r.equal(string(method.Name())+" has no entry, and its commits", commits(), before)
				}
			}
		}
		return true
	})
	if audited < 40 {
		t.Errorf("only %d calls were audited", audited)
	}
}
