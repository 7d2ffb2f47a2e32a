package kube

import (
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/keeper"
	"github.com/berth/berth/internal/secret"
)

// The chart's disruption budget selects by these labels.
const (
	nodeLabel     = "berth/node"
	occupiedLabel = "berth/occupied"
)

const (
	fleetAnnotation       = "berth/fleet"
	safeToEvictAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	containerName         = "game"
	hostVariable          = "BERTH_HOST"
	workDir               = "/berth/work"
	trustFile             = "/berth/agent.pem"
	trustKey              = "agent.pem"
)

// object is JSON that is only written.
type object = map[string]any

// ownFields are the parts of a pod's spec that an operator cannot replace.
var ownFields = []string{"containers", "volumes", "restartPolicy", "terminationGracePeriodSeconds", "hostNetwork", "nodeName"}

// ReadPodSpec reads a file with fields for the spec of every pod, such as nodeSelector.
func ReadPodSpec(file string) (spec map[string]any, err error) {
	text, err := secret.ReadFile(file)
	if err == nil {
		err = yaml.Unmarshal([]byte(text), &spec)
	}
	if err != nil {
		return nil, fmt.Errorf("the pod spec %s: %w", file, err)
	}
	for _, field := range ownFields {
		if _, set := spec[field]; set {
			return nil, fmt.Errorf("the pod spec %s: %s is Berth's to set", file, field)
		}
	}
	return spec, nil
}

// blueprint makes a server's Pod and its Secret, which holds all of its environment and files.
// The Secret is made once the pod has a machine, so that the game knows its public address from the start. The kubelet waits for it.
type blueprint struct {
	launch driver.Launch
	ports  map[string]int
	values map[string]string
	// secrets has the text of each of the game's secrets.
	secrets map[string]string
}

func newBlueprint(launch driver.Launch, ports map[string]int) (*blueprint, error) {
	b := &blueprint{launch: launch, ports: ports, values: maps.Clone(launch.Values), secrets: map[string]string{}}
	b.values[game.VarDir] = workDir
	for name, number := range ports {
		b.values["port."+name] = strconv.Itoa(number)
	}
	for name, file := range launch.Game.Secrets {
		text, err := secret.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("secret %s: %w", name, err)
		}
		b.secrets[name], b.values["secret."+name] = text, text
	}
	return b, nil
}

func (b *blueprint) env(values map[string]string) map[string]string {
	env := maps.Clone(b.secrets)
	for name := range b.ports {
		env[game.PortVariable(name)] = values["port."+name]
	}
	maps.Copy(env, b.launch.Env)
	for name, template := range b.launch.Game.Env {
		env[name] = game.Fill(template, values)
	}
	env[keeper.ServerIDVariable], env[hostVariable] = b.launch.ID, values[game.VarHost]
	return env
}

func envKey(name string) string { return "env." + name }

// fileKey goes by a file's place among the names, because a key cannot hold a path.
func fileKey(index int) string { return "file." + strconv.Itoa(index) }

// secret belongs to its pod, so Kubernetes deletes it too, and the agent needs no right to read or delete Secrets.
func (b *blueprint) secret(podUID, host string) object {
	values, data := maps.Clone(b.values), map[string][]byte{}
	values[game.VarHost] = host
	for name, value := range b.env(values) {
		data[envKey(name)] = []byte(value)
	}
	for i, name := range words.Keys(b.launch.Game.Files) {
		data[fileKey(i)] = []byte(game.Fill(b.launch.Game.Files[name].Text, values))
	}
	if b.launch.Trust != nil {
		data[trustKey] = b.launch.Trust
	}
	owner := object{"apiVersion": "v1", "kind": "Pod", "name": b.launch.ID, "uid": podUID}
	return object{
		"apiVersion": "v1", "kind": "Secret", "immutable": true, "data": data,
		"metadata": object{"name": b.launch.ID, "ownerReferences": []object{owner}},
	}
}

func (b *blueprint) pod(node string, extra map[string]any) object {
	spec := object{
		"automountServiceAccountToken": false, "enableServiceLinks": false,
		"securityContext": object{"seccompProfile": object{"type": "RuntimeDefault"}},
	}
	maps.Copy(spec, extra)
	maps.Copy(spec, object{
		"containers": []object{b.container()}, "restartPolicy": "Never", "terminationGracePeriodSeconds": seconds(b.launch.Game.StopTimeout()),
		"volumes": []object{{"name": "work", "emptyDir": object{}}, {"name": "given", "secret": object{"secretName": b.launch.ID}}},
	})
	labels, annotations := protection(false)
	labels[nodeLabel], annotations[fleetAnnotation] = node, b.values[game.VarFleet]
	return object{"apiVersion": "v1", "kind": "Pod", "spec": spec, "metadata": object{"name": b.launch.ID, "labels": labels, "annotations": annotations}}
}

func protection(occupied bool) (labels, annotations map[string]string) {
	return map[string]string{occupiedLabel: strconv.FormatBool(occupied)}, map[string]string{safeToEvictAnnotation: strconv.FormatBool(!occupied)}
}

func (b *blueprint) container() object {
	spec := b.launch.Game
	var env, ports []object
	for _, name := range words.Keys(b.env(b.values)) {
		env = append(env, object{"name": name, "valueFrom": object{"secretKeyRef": object{"name": b.launch.ID, "key": envKey(name)}}})
	}
	for _, name := range words.Keys(b.ports) {
		for _, protocol := range []game.Protocol{game.TCP, game.UDP} {
			if spec.Ports[name].Overlaps(protocol) {
				ports = append(ports, object{"containerPort": b.ports[name], "hostPort": b.ports[name], "protocol": strings.ToUpper(string(protocol))})
			}
		}
	}
	mounts := []object{{"name": "work", "mountPath": workDir}}
	for i, name := range words.Keys(spec.Files) {
		mounts = append(mounts, object{"name": "given", "subPath": fileKey(i), "mountPath": path.Join(workDir, name), "readOnly": true})
	}
	if b.launch.Trust != nil {
		mounts = append(mounts, object{"name": "given", "subPath": trustKey, "mountPath": trustFile, "readOnly": true})
	}
	// Kubernetes also reserves what is limited.
	limits := map[string]string{}
	if spec.Limits.Memory != 0 {
		limits["memory"] = strconv.FormatInt(int64(spec.Limits.Memory), 10)
	}
	if spec.Limits.CPU != 0 {
		limits["cpu"] = fmt.Sprintf("%.0fm", spec.Limits.CPU*1000)
	}
	return object{
		"name": containerName, "image": spec.Image, "command": b.command(), "workingDir": game.Fill(spec.Directory, b.values),
		"env": env, "ports": ports, "volumeMounts": mounts, "resources": object{"limits": limits},
		"securityContext": object{"allowPrivilegeEscalation": false},
		// Many games take the end of their console for an order to quit.
		"stdin": true,
	}
}

// command doubles each dollar sign. The kubelet would otherwise fill in a variable, such as a token, where a player's option has $(NAME).
func (b *blueprint) command() []string {
	literal := strings.NewReplacer("$", "$$").Replace
	values := map[string]string{}
	for name, value := range b.values {
		values[name] = literal(value)
	}
	values[game.VarHost] = "$(" + hostVariable + ")"
	command := slices.Clone(b.launch.Game.Command)
	for i, argument := range command {
		command[i] = game.Fill(literal(argument), values)
	}
	return command
}

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }
