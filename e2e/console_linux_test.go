package e2e

import (
	"bufio"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// markup is a player's text that would run, close an attribute or turn the line around, if it were anything but text.
const markup = `<script>alert(1)</script>"'><img src=x>`

func (r rig) stranger() testrig.Visitor { return testrig.NewVisitor(r.t, r.Env["BERTH_URL"]) }

func (r rig) visitorWith(token string) testrig.Visitor {
	r.t.Helper()
	v := r.stranger()
	r.shows(v.SignIn(token), http.StatusOK, "<h1>Overview")
	return v
}

func (r rig) operator() testrig.Visitor { return r.visitorWith(r.Env["BERTH_TOKEN"]) }

func (r rig) shows(page testrig.Page, status int, parts ...string) {
	r.t.Helper()
	r.contains(html.UnescapeString(page.Text), parts...)
	r.equal("the status of "+page.Request.URL.String(), page.StatusCode, status)
}

// confirm fills in the form of an action, and sends it.
func confirm(v testrig.Visitor, action, target string, filled url.Values) testrig.Page {
	path := "/console/do/" + action + "?target=" + url.QueryEscape(target)
	return v.Send(http.MethodPost, path, v.Open(path).Form(filled))
}

// watch returns a function that reads a stream until a line has all of parts.
func (r rig) watch(v testrig.Visitor, path string) (stream io.Reader, until func(parts ...string)) {
	response := v.Begin(http.MethodGet, path, nil, "Accept", "text/event-stream")
	r.t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewReader(response.Body)
	return lines, func(parts ...string) {
		r.t.Helper()
		for missing := true; missing; {
			line, err := lines.ReadString('\n')
			if err != nil {
				r.t.Fatalf("%s has ended without %q: %v", path, parts, err)
			}
			missing = false
			for _, part := range parts {
				missing = missing || !strings.Contains(line, part)
			}
		}
	}
}

var consoleLink = regexp.MustCompile(`<a [^>]*href="(/console/[^"]*)"`)

// crawl follows every link, and returns all that it has read.
func (r rig) crawl(v testrig.Visitor) string {
	r.t.Helper()
	var all strings.Builder
	seen := map[string]bool{"/console/": true}
	for queue := []string{"/console/"}; len(queue) > 0; queue = queue[1:] {
		page := v.Open(queue[0])
		r.shows(page, http.StatusOK)
		r.contains(page.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
		if found := regexp.MustCompile(`<script>|<img src=x| style=|<nil>|%!|ZgotmplZ|(src|href)="(https?:|//)`).FindString(page.Text); found != "" {
			r.t.Errorf("%s has %s", queue[0], found)
		}
		all.WriteString(html.UnescapeString(page.Text))
		for _, link := range consoleLink.FindAllStringSubmatch(page.Text, -1) {
			if path := html.UnescapeString(link[1]); !seen[path] {
				seen[path], queue = true, append(queue, path)
			}
		}
	}
	return all.String()
}

func TestEveryPageOfTheConsoleShowsWhatThereIsToThoseWhoMaySeeIt(t *testing.T) {
	r := newRig(t)
	r.Control()
	operator := r.operator()
	r.contains(r.crawl(operator), "Nothing runs in project default yet", "There are no fleets yet", "There are no matchmakers yet", "There are no worlds yet", "No node has joined")

	r.Agent("first", "eu")
	r.apply(arena{sdk: "berth", fleet: "warm: 1\noptions: {map: {values: [dust, ice], default: ice}}"})
	r.Apply("{kind: Game, name: broken, command: [sh, -c, 'echo the secret output; exit 3'], ready: {log: never}}\n---\n{kind: Fleet, name: broken, game: broken, warm: 1}")
	r.matchmaker(teamsOf(1, 2, ""), "fleet: arena\nbackfill: true")
	first := r.queue(markup)
	r.queue("bob")
	seated := r.awaitTicket(first, "completed")
	r.enter(seated).do("join " + seated.Players[0].Seat)
	r.queueAt(3000, "lonely")
	r.spawn(&berthv1.CreatePlacementRequest{Name: markup, Properties: map[string]string{"motto": markup}})
	h := r.settle(home{})
	r.AwaitWorld(h.name, "asleep")
	r.onceAndAwaitSleep(h, "get")
	await(t, "the fleet crashes", func() bool { return strings.Contains(operator.Open("/console/").Text, "Fleet broken") })

	everything := []string{
		"1 player now", "2 tickets: ", "1 connection: ", "2 fulfilled", "in a row failed on node first", markup, "got a seat in team",
		"lonely<", "skill 3000", "For a match under way", "for the wake", "Awake for",
	}
	operators := []string{"the secret output", "data-log=", "/console/do/end", "/console/do/kick", "/console/do/scale", "/console/do/drain", "/console/do/wake", "/console/do/promote"}
	viewer := r.visitorWith(r.Must("token", "create", "--role", "viewer"))
	operated, viewed := r.crawl(operator), r.crawl(viewer)
	for _, part := range slices.Concat(everything, operators) {
		r.equal("an operator is shown "+part, strings.Contains(operated, part), true)
		r.equal("a viewer is shown "+part, strings.Contains(viewed, part), slices.Contains(everything, part))
	}
	_, until := r.watch(viewer, "/console/logs?world=home")
	until("may not call ReadLogs")
	r.shows(viewer.Submit("/console/do/wake?target=home", nil), http.StatusForbidden, "role viewer may not call WakeWorld")
	r.shows(viewer.Submit("/console/do/spawn?target=arena", nil), http.StatusForbidden, "may not call CreatePlacement")

	r.Must("project", "create", "other")
	outsider := r.visitorWith(r.Must("token", "create", "--role", "operator", "--project", "other"))
	r.equal("another project is shown the fleet", strings.Contains(r.crawl(outsider), "arena<"), false)
	r.shows(outsider.Open("/console/worlds/"+r.World(h.name).Id), http.StatusNotFound)
	r.shows(outsider.Open("/console/do/spawn?target=arena"), http.StatusNotFound)
	r.shows(outsider.Submit("/console/project", url.Values{"project": {"default"}}), http.StatusForbidden, "belongs to project other")
	r.shows(outsider.Submit("/console/do/drain?target=first", nil), http.StatusForbidden, "operators of the default project")

	stale := operator.Open("/console/nodes").Form(nil)
	r.shows(operator.Submit("/console/project", url.Values{"project": {"other"}}), http.StatusOK, "Nothing runs in project other yet")
	r.shows(operator.Send(http.MethodPost, "/console/do/wake?target=home", stale), http.StatusForbidden, "another sign-in or project")
	r.Must("delete", "project", "other")
	r.shows(operator.Open("/console/fleets"), http.StatusOK, "arena")
}

func TestTheConsoleAdmitsOnlyThoseWhoSignedInAndOnlyTheirOwnForms(t *testing.T) {
	r := newRig(t)
	control := r.Control()
	r.apply(arena{sdk: "berth"})
	v := r.stranger()
	r.shows(v.Open("/"), http.StatusOK, "Sign in to Berth")
	r.shows(v.Send(http.MethodPost, "/console/do/scale?target=arena", url.Values{"max": {"1"}}), http.StatusOK, "Sign in to Berth")
	r.shows(v.SignIn("hunter2"), http.StatusBadRequest, "That is no token")
	r.shows(v.SignIn("berth-"+strings.Repeat("a", 40)), http.StatusForbidden, "unknown, expired or revoked")
	r.shows(v.SignIn(strings.Repeat("a", 9000)), http.StatusBadRequest, "larger than 8 KiB")
	for _, role := range [][]string{{"player", "--player", "alice"}, {"node"}, {"monitor"}} {
		r.shows(v.SignIn(r.Must(append([]string{"token", "create", "--role"}, role...)...)), http.StatusForbidden, "This is a "+role[0]+" token")
	}
	pasted := url.Values{"token": {" export BERTH_TOKEN='" + r.Env["BERTH_TOKEN"] + "'\r\n"}}
	r.shows(v.Send(http.MethodPost, "/console/sign-in", v.Open("/console/servers?show=all").Form(pasted)), http.StatusOK, "<h1>Servers")

	link := strings.TrimPrefix(strings.TrimSpace(r.Must("console")), v.URL)
	v = r.stranger()
	v.Send(http.MethodHead, link, nil)
	r.shows(v.Open(link), http.StatusOK, "<h1>Overview")
	r.shows(r.stranger().Open(link), http.StatusForbidden, "has been used")
	cookies := v.Jar.Cookies(must(url.Parse(v.URL + "/console/")))
	r.equal("the cookie shows the token", strings.Contains(cookies[0].Value, r.Env["BERTH_TOKEN"]), false)
	r.equal("cookies for a game on this host", len(v.Jar.Cookies(must(url.Parse("http://127.0.0.1:1/")))), 0)

	const scale = "/console/do/scale?target=arena"
	form := v.Open(scale).Form(url.Values{"max": {"7"}})
	r.shows(v.Send(http.MethodPost, scale, url.Values{"max": {"7"}}), http.StatusForbidden, "nothing was done")
	r.shows(r.operator().Send(http.MethodPost, scale, form), http.StatusForbidden, "nothing was done")
	r.shows(v.Send(http.MethodPost, scale, form, "Sec-Fetch-Site", "same-site"), http.StatusForbidden, "Another site")
	r.shows(v.Send(http.MethodPost, scale, form, "Origin", "http://127.0.0.1:1"), http.StatusForbidden, "Another site")
	r.shows(v.Open(scale+"&"+form.Encode()), http.StatusOK, `name="max" value="100"`)
	r.shows(v.Open("/console/fleets/%ff"), http.StatusBadRequest, "not UTF-8")
	r.shows(v.Open("/console/nothing"), http.StatusNotFound, "no such page")
	r.equal("the API's answer to the cookie", v.Send(http.MethodPost, "/berth.v1.FleetService/ListFleets", nil, "Cookie", cookies[0].String()).StatusCode, http.StatusUnauthorized)

	control.Stop(syscall.SIGKILL)
	control.Start()
	v.CloseIdleConnections()
	r.shows(v.Send(http.MethodPost, scale, form), http.StatusOK, "runs at most 7")
	r.contains(r.Must("audit"), "ScaleFleet")

	stream, until := r.watch(v, "/console/fleets")
	until("arena")
	r.shows(v.Submit("/console/sign-out", nil), http.StatusOK, "Sign in to Berth")
	must(io.Copy(io.Discard, stream))
	r.shows(r.stranger().Send(http.MethodGet, "/console/", nil, "Cookie", cookies[0].String()), http.StatusOK, "Sign in to Berth")

	token := r.Must("token", "create", "--role", "backend")
	v = r.visitorWith(token)
	stream, until = r.watch(v, "/console/")
	until("Overview")
	must(r.Client.RevokeToken(t.Context(), &berthv1.RevokeTokenRequest{Id: strings.TrimSpace(token)}))
	must(io.Copy(io.Discard, stream))
	_, until = r.watch(v, "/console/")
	until("signed-out")
}

func TestTheConsolesActionsTakeEffectAndShowLive(t *testing.T) {
	r := newRig(t)
	r.Up("--name", "only")
	options := "options: {map: {values: [dust, ice], default: ice}}"
	r.apply(arena{sdk: "berth", fleet: options})
	v := r.operator()
	_, sessions := r.watch(v, "/console/sessions?show=all")
	sessions("No session here")

	r.shows(confirm(v, "spawn", "arena", url.Values{"option.map": {"lava"}, "name": {"kept"}}), http.StatusBadRequest, "lava", `value="kept"`)
	const spawn = "/console/do/spawn?target=arena"
	form := v.Open(spawn).Form(url.Values{"option.map": {"dust"}})
	for range 2 {
		r.shows(v.Send(http.MethodPost, spawn, form), http.StatusOK, "A session runs in")
	}
	listed := must(r.Client.ListSessions(t.Context(), &berthv1.ListSessionsRequest{})).Sessions
	r.equal("sessions after one form was sent twice", len(listed), 1)
	s := listed[0]
	r.equal("its map", s.Options["map"], "dust")
	sessions(">active<")
	_, log := r.watch(v, "/console/logs?server="+s.Server)
	log("testgame is up")

	seat := r.reserve(s.Id, markup)
	r.shows(confirm(v, "kick", s.Id, url.Values{"player": {markup}, "reason": {"rude"}}), http.StatusOK, markup+" was kicked")
	r.contains(r.seat(seat).Reason, "rude")
	r.shows(confirm(v, "end", s.Id, nil), http.StatusOK, "is ending")
	sessions(">ended<")
	log("The log ends here")

	r.shows(confirm(v, "scale", "arena", url.Values{"warm": {"-1"}}), http.StatusBadRequest, "Warm must be a whole number")
	r.shows(confirm(v, "scale", "arena", url.Values{"warm": {"5"}, "max": {"2"}}), http.StatusBadRequest, "between 0 and max")
	r.shows(confirm(v, "scale", "arena", url.Values{"warm": {"2"}}), http.StatusOK, "keeps 2 warm")
	r.awaitReady(2)
	r.contains(r.Must("scale", "arena", "--warm", "1"), "1 warm in each region, at most 100")
	r.awaitReady(1)
	r.fails(2, []string{"scale", "arena"}, "--warm")

	revision := func() string {
		return must(r.Client.GetFleet(t.Context(), &berthv1.GetFleetRequest{Name: "arena"})).Fleet.Rollout.Revision
	}
	original := revision()
	r.apply(arena{sdk: "berth", game: "env: {NEW: version}", fleet: options})
	const undo = "/console/do/undo?target=arena"
	form = v.Open(undo).Form(nil)
	r.shows(v.Send(http.MethodPost, undo, form), http.StatusOK, "is rolling back")
	r.shows(v.Send(http.MethodPost, undo, form), http.StatusConflict, "has changed since")
	r.equal("the version", revision(), original)

	r.shows(confirm(v, "drain", "only", url.Values{"deadline": {"soon"}}), http.StatusBadRequest, "such as 90s")
	r.shows(confirm(v, "drain", "only", url.Values{"deadline": {"10m"}}), http.StatusOK, "Node only is drain")
	r.shows(v.Submit("/console/do/undrain?target=only", nil), http.StatusOK, "back in use")
	r.contains(r.Must("get", "nodes"), "ready")

	h := r.settle(home{sleep: "{after: 1h}", game: `players: {rules: [{match: "(?P<name>.+) joined", means: join}, {match: "(?P<name>.+) left", means: leave}]}`})
	r.shows(v.Submit("/console/do/wake?target=home", nil), http.StatusOK, "is awake")
	r.shows(v.Submit("/console/do/sleep?target=home", nil), http.StatusOK, "is asleep")
	r.AwaitWorld(h.name, "asleep")
	r.shows(v.Submit("/console/do/wake?target=home", nil), http.StatusOK, "is awake")
	r.AwaitWorld(h.name, "awake")
	r.shows(confirm(v, "promote", "home", nil), http.StatusOK, "is promoted")
	r.contains(r.Must("get", "games", "home"), "promoted")
	r.contains(r.Must("promote", "valheim"), "is promoted")
	r.fails(1, []string{"promote", "arena"}, "has no log template")
}

func TestTheConsoleChecksAndSimulatesRuleSets(t *testing.T) {
	r := newRig(t)
	r.Control()
	v := r.operator()
	example := html.UnescapeString(regexp.MustCompile(`(?s)name="rules"[^>]*>(.*?)</textarea>`).FindStringSubmatch(v.Open("/console/rules").Text)[1])
	try := func(rules string, fields ...string) testrig.Page {
		form := url.Values{"rules": {strings.ReplaceAll(rules, "\n", "\r\n")}, "simulate": {"yes"}}
		for i := 0; i < len(fields); i += 2 {
			form.Set(fields[i], fields[i+1])
		}
		return v.Submit("/console/rules", form)
	}
	r.shows(try(example, "simulate", ""), http.StatusOK, "The rule set is valid", "2 teams and 1 rule", "After 15 s")
	r.shows(try(strings.Replace(example, "batchDistance", "</textarea><b>", 1)), http.StatusOK, "Error in line 7")
	r.equal("markup from a rule set", strings.Contains(try("</textarea>"+markup).Text, "<script>"), false)
	r.shows(try(example, "players", "20001"), http.StatusOK, "from 1 to 20000")
	r.shows(try(example, "attributes", "skil=normal(1,2)"), http.StatusOK, "no attribute", "skill")

	// The command line has the same simulator.
	printed := r.Must("rules", "simulate", r.Write("duel.json", example), "--players", "300", "--seed", "7", "--attribute", "skill=uniform(0,3000)")
	matches := regexp.MustCompile(`(\d+) matches`).FindStringSubmatch(printed)[1]
	r.shows(try(example, "players", "300", "seed", "7", "attributes", "\r\nskill=uniform(0,3000)\r\n"), http.StatusOK, "<dt>Matches<dd>"+matches+"<", "Waits of the matched", "held a sample")
}
