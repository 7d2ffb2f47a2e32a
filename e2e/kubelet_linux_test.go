package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/testrig"
)

const (
	machineInternal = "127.0.0.2"
	machineExternal = "127.0.0.3"
)

type kubePod struct {
	Metadata struct {
		Name, DeletionTimestamp string
		Labels, Annotations     map[string]string
	}
	Spec struct {
		NodeName   string
		Containers []struct {
			Image   string
			Stdin   bool
			Command []string
			Env     []struct {
				Name      string
				ValueFrom struct{ SecretKeyRef struct{ Key string } }
			}
			VolumeMounts []struct{ MountPath, SubPath string }
		}
	}
}

// kubelet plays the scheduler and one machine. A container is a process of the test game, whose /berth is a directory of the rig.
// The images "unschedulable" and "unpullable" do as they say, and the machine ignores the deletion of a pod of "lost".
type kubelet struct {
	kubeCluster
	routines   sync.WaitGroup
	mu         sync.Mutex
	containers map[string]*container
}

type container struct {
	process *os.Process
	// lines begin with their time, as a kubelet serves them.
	lines []string
	ended bool
}

func startKubelet(c kubeCluster) {
	k := &kubelet{kubeCluster: c, containers: map[string]*container{}}
	logs := httptest.NewUnstartedServer(http.HandlerFunc(k.serveLog))
	_ = logs.Listener.Close()
	logs.Listener = must(net.Listen("tcp", machineInternal+":10250"))
	logs.StartTLS()
	c.Do("POST", "/api/v1/nodes", kubeObject{"metadata": kubeObject{"name": "machine"}, "status": kubeObject{
		"addresses":       []kubeObject{{"type": "InternalIP", "address": machineInternal}, {"type": "ExternalIP", "address": machineExternal}},
		"daemonEndpoints": kubeObject{"kubeletEndpoint": kubeObject{"Port": 10250}},
	}})
	k.routines.Go(func() {
		for link.Pause(c.t.Context(), 100*time.Millisecond) {
			var list struct{ Items []kubePod }
			_, reply := c.Try(testrig.KubeAdmin, "GET", gamesPath+"/pods", nil)
			_ = json.Unmarshal(reply, &list) // the next round tries again
			for _, pod := range list.Items {
				k.sync(pod)
			}
		}
		for _, running := range k.containers {
			_ = running.process.Kill()
		}
	})
	c.t.Cleanup(func() { k.routines.Wait(); logs.Close() })
}

// report ignores a failure, because the pod may have gone.
func (k *kubelet) report(pod string, status kubeObject) {
	k.Try(testrig.KubeAdmin, "PATCH", gamesPath+"/pods/"+pod+"/status", kubeObject{"status": status})
}

func inState(phase string, state kubeObject) kubeObject {
	return kubeObject{"phase": phase, "podIP": machineInternal, "containerStatuses": []kubeObject{{"name": "game", "state": state}}}
}

func (k *kubelet) sync(pod kubePod) {
	name, image := pod.Metadata.Name, pod.Spec.Containers[0].Image
	k.mu.Lock()
	running := k.containers[name]
	ended := running == nil || running.ended
	k.mu.Unlock()
	switch deleting := pod.Metadata.DeletionTimestamp != ""; {
	case deleting && image == "lost":
	case deleting && ended:
		k.Try(testrig.KubeAdmin, "DELETE", gamesPath+"/pods/"+name, kubeObject{"gracePeriodSeconds": 0})
	case deleting:
		_ = running.process.Signal(syscall.SIGTERM)
	case image == "unschedulable":
		k.report(name, kubeObject{"conditions": []kubeObject{{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "1 Insufficient memory"}}})
	case pod.Spec.NodeName == "":
		k.Try(testrig.KubeAdmin, "POST", gamesPath+"/pods/"+name+"/binding", kubeObject{"metadata": kubeObject{"name": name}, "target": kubeObject{"name": "machine"}})
	case image == "unpullable":
		k.report(name, inState("Pending", kubeObject{"waiting": kubeObject{"reason": "ErrImagePull", "message": "no such repository"}}))
	case running == nil:
		k.run(pod)
	}
}

var kubeReference = regexp.MustCompile(`\$\$|\$\(\w+\)`)

// run does nothing until the pod's Secret exists.
func (k *kubelet) run(pod kubePod) {
	name, spec := pod.Metadata.Name, pod.Spec.Containers[0]
	var secret struct{ Data map[string][]byte }
	if status, reply := k.Try(testrig.KubeAdmin, "GET", gamesPath+"/secrets/"+name, nil); status != http.StatusOK || json.Unmarshal(reply, &secret) != nil {
		return
	}
	mounted := strings.NewReplacer("/berth/", k.Path(name)+"/").Replace
	for _, mount := range spec.VolumeMounts {
		if path := mounted(mount.MountPath); mount.SubPath != "" {
			must(0, os.MkdirAll(filepath.Dir(path), 0o700))
			must(0, os.WriteFile(path, secret.Data[mount.SubPath], 0o600))
		}
	}
	command, references := exec.Command(testrig.TestGame), map[string]string{"$$": "$"}
	for _, variable := range spec.Env {
		value := mounted(string(secret.Data[variable.ValueFrom.SecretKeyRef.Key]))
		command.Env, references["$("+variable.Name+")"] = append(command.Env, variable.Name+"="+value), value
	}
	for _, argument := range spec.Command[1:] {
		command.Args = append(command.Args, kubeReference.ReplaceAllStringFunc(argument, func(reference string) string { return references[reference] }))
	}
	output := must(command.StdoutPipe())
	command.Stderr, command.SysProcAttr = command.Stdout, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if spec.Stdin {
		must(command.StdinPipe())
	}
	must(0, command.Start())
	running := &container{process: command.Process}
	k.locked(func() { k.containers[name] = running })
	k.report(name, inState("Running", kubeObject{"running": kubeObject{}}))
	k.routines.Go(func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			k.locked(func() {
				running.lines = append(running.lines, time.Now().UTC().Format(time.RFC3339Nano)+" "+lines.Text())
			})
		}
		_ = command.Wait() // the state says more
		code := command.ProcessState.ExitCode()
		if code < 0 {
			code = 128 + int(command.ProcessState.Sys().(syscall.WaitStatus).Signal())
		}
		k.report(name, inState("Failed", kubeObject{"terminated": kubeObject{"exitCode": code}}))
		k.locked(func() { running.ended = true })
	})
}

func (k *kubelet) locked(do func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	do()
}

// serveLog answers /containerLogs/NAMESPACE/POD/CONTAINER, and follows the log to its end.
func (k *kubelet) serveLog(w http.ResponseWriter, request *http.Request) {
	name, since := strings.Split(request.URL.Path, "/")[3], strings.TrimSuffix(request.URL.Query().Get("sinceTime"), "Z")
	for sent, ended := 0, false; !ended && link.Pause(request.Context(), 20*time.Millisecond); {
		k.locked(func() {
			running := k.containers[name]
			for ended = running.ended; sent < len(running.lines); sent++ {
				if running.lines[sent] >= since {
					fmt.Fprintln(w, running.lines[sent])
				}
			}
		})
		_ = http.NewResponseController(w).Flush()
	}
}
