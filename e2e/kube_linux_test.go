package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/testrig"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// podFleet declares a game with an image and a fleet of the same name. game and fleet are further fields.
func podFleet(name, image, sdk, game, fleet string) string {
	ready := "ready: {sdk: " + sdk + "}"
	if sdk == "" {
		ready = `ready: {probe: {send: "ping\n", expect: pong}}`
	}
	if strings.Contains(game, "ready:") {
		ready = ""
	}
	return fmt.Sprintf(`---
kind: Game
name: %[1]s
image: %[2]s
command: [./testgame, "-sdk=%[3]s", "-bind={{bind}}", "-port={{port.game}}", "-map={{host}} {{option.map}}"]
defaults: {map: dm1}
ports: {game: both}
%[4]s
%[5]s
---
kind: Fleet
name: %[1]s
game: %[1]s
%[6]s
`, name, image, sdk, ready, game, fleet)
}

func TestKubernetes(t *testing.T) {
	testrig.NeedKubernetes(t)
	testrig.NeedProgram(t, "helm", "kubernetes-helm of conda-forge")
	testrig.InOwnNetwork(t, func() {
		r := rig{testrig.New(t), t}
		r.Control()
		c := kubeCluster{r, r.StartKubernetes()}
		c.checkChart()
		token := c.checkRights()
		startKubelet(c)
		cut := c.relayAPI()
		agent := r.Agent("cluster", "international", append(c.chartFlags(),
			"--kubeconfig", c.kubeconfig("agent.kubeconfig", kubeAgentAPI, token), "--sdk-address", "localhost:7701", "--pod-spec", r.Write("pod.yaml", "nodeSelector: {pool: games}"))...)

		r.Apply(podFleet("native", "arena:1", "berth", `
secrets: {RCON: `+r.Write("rcon", "hunter2-hunter2")+`}
env: {GREETING: "welcome to {{host}}"}
files: {config/server.cfg: {text: "password {{secret.RCON}}"}}
limits: {memory: 64MiB, cpu: 0.25}`, `options: {map: {pattern: ".*"}}`) +
			podFleet("gamelift", "arena:1", "gamelift", "", "") + podFleet("probed", "arena:1", "", "", "") + podFleet("lost", "lost", "", "", "") +
			podFleet("warm", "arena:1", "", `ready: {log: "^testgame is up$"}`, "warm: 1"))
		// Its end takes time, and is checked last.
		lost := c.spawnIn("lost")
		c.Do("DELETE", gamesPath+"/pods/"+lost.Server, kubeObject{"gracePeriodSeconds": 1})

		native := c.checkPod()
		c.checkEviction(native)
		c.checkAdoption(agent, native)

		unseen := c.spawnIn("probed")
		cut()
		c.Do("DELETE", gamesPath+"/pods/"+unseen.Server, kubeObject{"gracePeriodSeconds": 0})
		r.connect(native).do("seats")
		c.relayAPI()
		c.awaitEnd(unseen, "its pod is gone")

		c.checkEnds()
		c.checkMatching()
		c.awaitEnd(lost, "its pod was deleted")
		c.contains(c.server(lost.Server).Reason, "machine did not confirm its end")
	})
}

func (c kubeCluster) spawnIn(fleet string) *berthv1.Placement {
	c.t.Helper()
	p := c.spawn(&berthv1.CreatePlacementRequest{Fleet: fleet})
	c.equal("a placement that says "+p.Reason, p.State, "fulfilled")
	return p
}

func (c kubeCluster) checkChart() {
	c.install("berth", "agent.name=cluster")
	c.install("replicas", "control.replicas=3", "control.storeSecret=store", "control.tlsSecret=tls", "agent.secrets={rcon}", "agent.storage.className=fast", "games.podSpec.nodeSelector.pool=games")
	c.contains(string(c.Do("GET", "/apis/apps/v1/namespaces/replicas/statefulsets/replicas-control", nil)), `"replicas":3`, "BERTH_STORE", "--advertise=https://$(POD_IP):7700")
	output, _ := c.helm("template", "--set", "control.replicas=2", "berth")
	c.contains(output, "several replicas of control need PostgreSQL")
	// What the controllers would do.
	c.Do("POST", gamesPath+"/serviceaccounts", kubeObject{"metadata": kubeObject{"name": "default"}})
	c.Do("PATCH", "/apis/policy/v1/namespaces/berth-games/poddisruptionbudgets/berth-occupied/status", kubeObject{"status": kubeObject{"observedGeneration": 1}})
}

// chartFlags returns the flags that the chart gives the agent, but for those that name a file or an address.
func (c kubeCluster) chartFlags() []string {
	var set struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []struct{ Args []string } }
			}
		}
	}
	c.Do("GET", "/apis/apps/v1/namespaces/berth/statefulsets/berth-agent", nil, &set)
	return slices.DeleteFunc(set.Spec.Template.Spec.Containers[0].Args[1:], func(flag string) bool { return strings.ContainsAny(flag, "/:") })
}

// checkRights returns a token of the agent's service account.
func (c kubeCluster) checkRights() string {
	var issued struct{ Status struct{ Token string } }
	c.Do("POST", "/api/v1/namespaces/berth/serviceaccounts/berth-agent/token", kubeObject{}, &issued)
	for namespace, want := range map[string]string{
		"berth-games": "[nodes:get pods/log:get pods:create,list,watch,patch,delete secrets:create]", "berth": "[nodes:get]", "replicas-games": "[nodes:get]",
	} {
		var review struct {
			Status struct {
				ResourceRules []struct{ Resources, Verbs []string }
			}
		}
		_, reply := c.Try(issued.Status.Token, "POST", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", kubeObject{"spec": kubeObject{"namespace": namespace}})
		must(0, json.Unmarshal(reply, &review))
		var rights []string
		for _, rule := range review.Status.ResourceRules {
			// Everybody may ask about themselves.
			if !strings.HasPrefix(rule.Resources[0], "selfsubject") {
				rights = append(rights, strings.Join(rule.Resources, ",")+":"+strings.Join(rule.Verbs, ","))
			}
		}
		slices.Sort(rights)
		c.equal("the agent's rights in "+namespace, rights, want)
	}
	status, _ := c.Try(issued.Status.Token, "GET", gamesPath+"/secrets", nil)
	c.equal("the agent reading secrets", status, http.StatusForbidden)
	return issued.Status.Token
}

func (c kubeCluster) checkPod() *berthv1.Placement {
	p := c.spawn(&berthv1.CreatePlacementRequest{Fleet: "native", Options: map[string]string{"map": "$(RCON)"}})
	c.equal("the host", p.Host, machineExternal)
	player := c.connect(p)
	var process struct{ Args, Env []string }
	player.do("process", &process)
	c.equal("the last argument", process.Args[len(process.Args)-1], "-map="+machineExternal+" $(RCON)")
	c.contains(strings.Join(process.Env, "\n"), "RCON=hunter2-hunter2", "GREETING=welcome to "+machineExternal, "BERTH_HOST="+machineExternal, "BERTH_SERVER_ID="+p.Server)
	c.contains(player.try("read "+c.Path(p.Server, "work", "config", "server.cfg")), "password hunter2-hunter2")
	c.contains(player.try("certificate"), "a server on Kubernetes gets no certificate")

	pod := string(c.Do("GET", gamesPath+"/pods/"+p.Server, nil))
	port := fmt.Sprintf(`{"hostPort":%d,"containerPort":%[1]d,"protocol":`, p.Ports["game"])
	c.contains(pod, port+`"TCP"}`, port+`"UDP"}`, `"command":["./testgame"`, `"nodeSelector":{"pool":"games"}`, `"automountServiceAccountToken":false`,
		`"limits":{"cpu":"250m","memory":"67108864"},"requests":{"cpu":"250m","memory":"67108864"}`)
	for _, variable := range process.Env {
		if name, value, _ := strings.Cut(variable, "="); (name == "RCON" || name == "BERTH_SDK_TOKEN") && strings.Contains(pod, value) {
			c.t.Fatalf("the pod shows %s", name)
		}
	}
	c.contains(string(c.Do("GET", gamesPath+"/secrets/"+p.Server, nil)), `"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"`+p.Server)
	player.do(`print "the password is hunter2-hunter2\n"`)
	c.awaitLog(p.Server, "the password is [secret]")
	return p
}

func (c kubeCluster) awaitProtection(server string, occupied bool) {
	c.t.Helper()
	await(c.t, fmt.Sprint("the pod is marked occupied: ", occupied), func() bool {
		var pod kubePod
		c.Do("GET", gamesPath+"/pods/"+server, nil, &pod)
		return pod.Metadata.Labels["berth/occupied"] == fmt.Sprint(occupied) &&
			pod.Metadata.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] == fmt.Sprint(!occupied)
	})
}

func (c kubeCluster) checkEviction(occupied *berthv1.Placement) {
	c.awaitProtection(occupied.Server, true)
	status, reply := c.evict(occupied.Server)
	c.equal("evicting an occupied pod", status, http.StatusTooManyRequests)
	c.contains(string(reply), "disruption budget")

	idle := c.awaitReady(1)[0].Id
	c.awaitProtection(idle, false)
	status, _ = c.evict(idle)
	c.equal("evicting an idle pod", status, http.StatusCreated)
	c.contains(awaitState(c.rig, c.server, idle, "stopped").Reason, "its pod was evicted")
	c.awaitReady(1)
}

func (c kubeCluster) checkAdoption(agent *testrig.Role, native *berthv1.Placement) {
	gamelift, probed, doomed := c.spawnIn("gamelift"), c.spawnIn("probed"), c.spawnIn("probed")
	players, warm := []player{c.connect(native), c.connect(gamelift), c.connect(probed)}, c.awaitReady(1)[0].Id
	players[2].do(`print "before\nbefore\n"`)
	c.awaitLog(probed.Server, "before")

	agent.Stop(syscall.SIGKILL)
	players[2].do(`print "meanwhile\n"`)
	c.Do("DELETE", gamesPath+"/pods/"+doomed.Server, kubeObject{"gracePeriodSeconds": 0})
	agent.Start()

	c.awaitEnd(doomed, "its pod is gone")
	c.awaitLog(probed.Server, "meanwhile")
	c.equal("the repeats in the log", strings.Count(c.Must("logs", probed.Server), "before"), 2)
	for i, p := range []*berthv1.Placement{native, gamelift} {
		await(c.t, "the SDK is back", func() bool { return strings.HasPrefix(players[i].try("seats"), "ok") })
		players[i].do("join " + c.reserve(p.Session, "bob"))
	}
	players[2].do("ping")
	c.equal("the warm server", c.awaitReady(1)[0].Id, warm)
}

func (c kubeCluster) awaitEnd(p *berthv1.Placement, reason string) {
	c.t.Helper()
	c.contains(awaitState(c.rig, c.session, p.Session, "ended").Reason, reason)
}

func (c kubeCluster) checkEnds() {
	c.Apply(podFleet("unschedulable", "unschedulable", "berth", "ready: {sdk: berth, timeout: 3s}", "warm: 1") + podFleet("unpullable", "unpullable", "berth", "", "warm: 1"))
	crashed, pressed, stopped := c.spawnIn("probed"), c.spawnIn("probed"), c.spawnIn("probed")
	c.connect(crashed).send(`print "last words\n"` + "\nexit 3")
	c.Do("PATCH", gamesPath+"/pods/"+pressed.Server+"/status", kubeObject{"status": kubeObject{"phase": "Failed", "reason": "Evicted", "message": "The node was low on memory."}})
	must(c.Client.StopServer(c.t.Context(), &berthv1.StopServerRequest{Id: stopped.Server}))
	c.awaitEnd(crashed, "its server crashed: exit status 3")
	c.awaitEnd(pressed, "its pod was evicted: The node was low on memory.")
	c.contains(awaitState(c.rig, c.server, stopped.Server, "stopped").Reason, "exit status 143")
	for _, p := range []*berthv1.Placement{crashed, pressed, stopped} {
		await(c.t, "the pod has gone", func() bool {
			status, _ := c.Try(testrig.KubeAdmin, "GET", gamesPath+"/pods/"+p.Server, nil)
			return status == http.StatusNotFound
		})
	}
	c.contains(c.Must("logs", crashed.Server), "last words")
	for _, reason := range []string{"its pod could not be scheduled: 1 Insufficient memory", "its image could not be pulled: no such repository"} {
		await(c.t, "a server has failed because "+reason, func() bool {
			return slices.ContainsFunc(c.servers(&berthv1.Filter{State: "failed"}), func(s *berthv1.Server) bool { return strings.Contains(s.Reason, reason) })
		})
	}
}

// checkMatching adds a node for processes. Each game has to go to its own kind of node.
func (c kubeCluster) checkMatching() {
	_, warnings, _ := c.Run("apply", "-f", c.Write("arena.yaml", strings.ReplaceAll(arena{sdk: "berth"}.manifest(), "$GAME", testrig.TestGame)))
	c.contains(warnings, "no node can run game arena")
	waiting := c.place(&berthv1.CreatePlacementRequest{})
	c.Agent("metal", "international", "--ports", "40000-59999", "--max-servers", "5000")
	c.equal("the node of a game without an image", c.server(awaitState(c.rig, c.placement, waiting, "fulfilled").Server).Node, "metal")
	c.equal("the node of a game with one", c.server(c.spawnIn("probed").Server).Node, "cluster")
	c.fails(1, []string{"apply", "-f", c.Write("world.yaml", "{kind: World, name: w, game: openttd, node: cluster, ports: {game: 3979}}")}, "can hold no world")
}

func TestWhatAPodCannotDoIsRefused(t *testing.T) {
	r := newRig(t)
	r.Control()
	for manifest, cause := range map[string]string{
		podFleet("a", "Not An Image", "berth", "", ""):                                                   "is not an image",
		podFleet("a", "arena", "gamelift4", "", ""):                                                      "look for their agent on loopback",
		podFleet("a", "arena", "", "stop: {console: [quit]}", ""):                                        "a pod has no console",
		podFleet("a", "arena", "", "stop: {notice: bye}", ""):                                            "a pod has no console",
		podFleet("a", "arena", "", "stop: {signal: SIGINT}", ""):                                         "STOPSIGNAL",
		podFleet("a", "arena", "", "build: arena", ""):                                                   "a pod's files come from its image",
		podFleet("a", "arena", "", "directory: game", ""):                                                "must be absolute",
		podFleet("a", "arena", "", `env: {KEY: "{{tls.key}}"}`, ""):                                      "not valid for the machines of a cluster",
		podFleet("a", "arena", "", "", "") + "---\n{kind: World, name: w, game: a, ports: {game: 3979}}": "a world cannot be a pod",
	} {
		r.fails(1, []string{"apply", "-f", r.Write("bad.yaml", manifest)}, cause)
	}
	agent := []string{"agent", "--data", r.Path("node"), "--join", "http://127.0.0.1:1", "--token-file", r.Write("token", "x")}
	pods := append(slices.Clip(agent), "--runtime", "kubernetes", "--name", "cluster")
	r.fails(2, append(slices.Clip(agent), "--namespace", "games"), "--namespace does not go with --runtime process")
	r.fails(2, append(slices.Clip(pods), "--run-as", "games"), "--run-as does not go with --runtime kubernetes")
	r.fails(2, pods, "needs --sdk-address")
	r.fails(1, append(slices.Clip(pods), "--sdk-address", "localhost:7701"), "needs --kubeconfig")
}
