#!/usr/bin/env bash
# Installs the chart on a whole one-machine cluster, and has a player stay in a real pod while the agent's pod is replaced.
# The cluster lives in private namespaces, reaches no network and leaves nothing behind.
#
# It needs root, cgroup v1, Go, conda-forge's kubernetes-server, kubernetes-node, kubernetes-client, kubernetes-helm and etcd on PATH,
# and Debian's containerd, runc, containernetworking-plugins, iptables, conntrack, dnsmasq-base, busybox-static, postgresql, openssl and jq.
set -euo pipefail
cd "$(dirname "$0")/.."

step() { printf '== %s (at %ds)\n' "$1" "$SECONDS"; }
fail() { echo "FAILED: $*" >&2; exit 1; }
await() {
  for _ in $(seq 240); do "$@" >/dev/null 2>&1 && return 0; sleep 0.5; done
  fail "waited in vain for: $*"
}

if [ $$ != 1 ]; then
  for program in go kube-apiserver kubelet kubectl helm etcd containerd runc iptables conntrack dnsmasq busybox openssl jq /usr/lib/cni/ptp /usr/lib/postgresql/*/bin/initdb; do
    command -v "$program" >/dev/null || fail "needs $program"
  done
  [ -d /sys/fs/cgroup/memory ] || fail "needs cgroup v1"
  work=$(mktemp -d)
  # The cluster gets a control group of its own in each hierarchy, which is the root of all that it makes.
  groups=()
  while IFS=: read -r _ controllers path; do
    controllers=${controllers#name=}
    groups+=("/sys/fs/cgroup/${controllers:-unified}${path%/}/berth-cluster-$$")
  done </proc/self/cgroup
  remove_group() { find "$1" -depth -type d -delete; }
  clean_up() {
    for group in "${groups[@]}"; do await remove_group "$group"; done
    rm -rf "$work"
  }
  trap clean_up EXIT
  mkdir "${groups[@]}"
  step "build"
  CGO_ENABLED=0 go build -o "$work/root/bin/" ./cmd/berth ./internal/testrig/testgame
  (
    for group in "${groups[@]}"; do
      for setting in cpuset.cpus cpuset.mems; do
        if [ -e "$group/$setting" ]; then cat "$group/../$setting" >"$group/$setting"; fi
      done
      echo "$BASHPID" >"$group/cgroup.procs"
    done
    # When this script ends in there, the kernel ends every other process and drops the mounts and the network.
    exec unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc bash deploy/try-kubernetes.sh "$work"
  )
  exit
fi

work=$1 chart=$PWD/deploy/helm/berth address=10.200.0.1
cd "$work"
export KUBECONFIG=$work/kubeconfig HOME=$work
unset "${!BERTH_@}" http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
daemon() { "$@" >"$1.log" 2>&1 & }
explain() {
  tail -n 8 ./*.log /var/log/pods/*/*/*.log | cut -c1-400
  kubectl get pods,events --all-namespaces --request-timeout 5s | tail -n 40
}
trap '[ $? = 0 ] || explain >&2' EXIT

step "a machine"
hostname machine
ip link set lo up
ip link add outside type veth peer name beyond
ip address add $address/24 dev outside
ip link set outside up
ip route add default dev outside
hierarchies=$(cut -d: -f2 /proc/self/cgroup)
for dir in /run /var/log /sys/fs/cgroup; do mount -t tmpfs tmpfs $dir; done
mount -t tmpfs tmpfs /var/lib
for controllers in $hierarchies; do
  mkdir "/sys/fs/cgroup/${controllers#name=}"
  mount -t cgroup -o "${controllers/name=/none,name=}" cgroup "/sys/fs/cgroup/${controllers#name=}"
done
# The kubelet insists on these values. It reads private copies, so that nothing changes for the whole machine.
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
mount --make-rshared /
# The player has a network of its own, as on another machine.
ip netns add player
ip link set beyond netns player
ip -n player address add 10.200.0.2/24 dev beyond
ip -n player link set beyond up

step "a control plane"
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=cluster -addext "subjectAltName=IP:$address,IP:10.96.0.1" -keyout cluster.key -out cluster.pem 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
cat >kubeconfig <<END
current-context: c
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: "https://$address:6443", certificate-authority: $work/cluster.pem}}]
users: [{name: c, user: {token: "$token"}}]
END
daemon etcd --data-dir /run/etcd
daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $address --service-cluster-ip-range 10.96.0.0/24 \
  --tls-cert-file cluster.pem --tls-private-key-file cluster.key --token-auth-file tokens.csv --authorization-mode RBAC \
  --service-account-key-file cluster.pem --service-account-signing-key-file cluster.key --service-account-issuer cluster \
  --kubelet-preferred-address-types InternalIP

step "an image"
cp "$(command -v busybox)" root/bin/
ln -s busybox root/bin/cat
ln -s busybox root/bin/sleep
mkdir -p image cni
tar -cf image/layer.tar -C root .
layer=sha256:$(sha256sum image/layer.tar | cut -d' ' -f1)
# As deploy/Dockerfile sets it up, and then once more as every pod's sandbox.
image_config() { jq -n --arg layer "$layer" "{architecture: \"$(go env GOARCH)\", os: \"linux\", rootfs: {type: \"layers\", diff_ids: [\$layer]}, config: {User: \"65532:65532\", Env: [\"PATH=/bin\", \"XDG_STATE_HOME=/data\"], Entrypoint: $1}}"; }
image_config '["berth"]' >image/berth.json
image_config '["sleep", "1d"]' >image/pause.json
jq -n '["berth", "pause"] | map({Config: "\(.).json", RepoTags: ["cluster.test/\(.):1"], Layers: ["layer.tar"]})' >image/manifest.json
cat >containerd.toml <<END
version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "/run/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "cluster.test/pause:1"
disable_apparmor = true
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$work/cni"}
END
cat >cni/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
END
daemon containerd --config containerd.toml
await ctr version
tar -c -C image . | ctr -n k8s.io images import - >/dev/null

step "a node"
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
protectKernelDefaults: true
makeIPTablesUtilChains: false
evictionHard: {memory.available: "0%", nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
volumePluginDir: /run/volume-plugins
resolvConf: ""
clusterDNS: [$address]
clusterDomain: cluster.local
END
await kubectl get --raw /readyz
daemon kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 --root-ca-file cluster.pem
daemon kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0
daemon kube-proxy --kubeconfig kubeconfig --conntrack-max-per-core 0 --oom-score-adj 0 --cluster-cidr 10.244.0.0/24
daemon kubelet --kubeconfig kubeconfig --config kubelet.yaml --node-ip $address
for role in control agent; do
  install -d -o 65532 /var/lib/$role
  kubectl create -f - >/dev/null <<END
{apiVersion: v1, kind: PersistentVolume, metadata: {name: $role},
 spec: {capacity: {storage: 20Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/$role}, claimRef: {namespace: berth, name: data-berth-$role-0}}}
END
done

step "the chart"
helm install berth "$chart" --namespace berth --create-namespace --set image=cluster.test/berth:1 >notes.txt
kubectl -n berth get services -o json | jq -r '.items[] | "\(.spec.clusterIP) \(.metadata.name).berth.svc.cluster.local"' >hosts
daemon dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --addn-hosts="$work/hosts" --local=/#/ --listen-address $address --bind-interfaces
# The commands that the chart tells its user to run.
timeout 180 bash -ec "$(sed -n 's/^  //p' notes.txt)"
timeout 180 kubectl -n berth rollout status statefulset/berth-agent
berth() { kubectl -n berth exec -i berth-control-0 -- berth "$@"; }
games() { kubectl -n berth-games "$@"; }

step "fleets"
for sdk in berth gamelift ""; do
  ready='probe: {send: "ping\n", expect: pong}'
  if [ -n "$sdk" ]; then ready="sdk: $sdk"; fi
  cat <<END
---
kind: Game
name: game$sdk
image: cluster.test/berth:1
command: [testgame, -sdk=$sdk, "-bind={{bind}}", "-port={{port.game}}", "-map={{host}} \$(BERTH_FLEET)"]
ports: {game: tcp}
ready: {$ready}
files: {config/server.cfg: {text: "host {{host}}"}}
limits: {memory: 128MiB}
---
kind: Fleet
name: fleet$sdk
game: game$sdk
warm: 1
END
done | kubectl -n berth exec -i berth-control-0 -- busybox tee /tmp/berth.yaml >/dev/null
berth apply -f /tmp/berth.yaml </dev/null

declare -A session server input output
# say sends a line to a fleet's game over the player's one connection, and checks the answer.
say() {
  echo "$2" >&"${input[$1]}"
  read -r -t 60 answer <&"${output[$1]}" || fail "the player lost $1"
  [[ $answer == *"$3"* ]] || fail "$1 answered $2 with $answer"
}
join() { say "$1" "join $(berth reserve "${session[$1]}" "$2" -o json </dev/null | jq -r '.[0].id')" "ok "; }
for fleet in fleetberth fleetgamelift fleet; do
  step "a player reaches $fleet"
  placement=$(berth spawn $fleet -o json </dev/null)
  read -r host port "session[$fleet]" "server[$fleet]" < <(jq -r '"\(.host) \(.ports.game) \(.session) \(.server)"' <<<"$placement")
  [ "$host" = $address ] || fail "the placement has the host $host"
  mkfifo $fleet.in $fleet.out
  ip netns exec player busybox nc "$host" "$port" <$fleet.in >$fleet.out &
  exec {in}>$fleet.in {out}<$fleet.out
  input[$fleet]=$in output[$fleet]=$out
  say $fleet process "-map=$address \$(BERTH_FLEET)"
  say $fleet "read /berth/work/config/server.cfg" "host $address"
done
join fleetberth alice
join fleetgamelift alice

step "an occupied pod is not evicted"
evict() { jq -n --arg pod "$1" '{apiVersion: "policy/v1", kind: "Eviction", metadata: {name: $pod}}' | games create --raw "/api/v1/namespaces/berth-games/pods/$1/eviction" -f -; }
await games wait "pod/${server[fleet]}" --for 'jsonpath={.metadata.labels.berth/occupied}=true'
refusal=$(evict "${server[fleet]}" 2>&1) && fail "it was evicted"
[[ $refusal == *"disruption budget"* ]] || fail "$refusal"

step "the agent is replaced"
agent_uid() { kubectl -n berth get pod berth-agent-0 -o 'jsonpath={.metadata.uid}'; }
before=$(agent_uid)
say fleet 'print "before the agent went\n"' ok
kubectl -n berth delete pod berth-agent-0
say fleet 'print "while the agent was away\n"' ok
await kubectl -n berth wait pod/berth-agent-0 --for condition=Ready
[ "$(agent_uid)" != "$before" ] || fail "the agent is the same"
logged() { berth logs "${server[fleet]}" </dev/null | grep -c "$1" | grep -x 1; }
await logged "while the agent was away"
logged "before the agent went" >/dev/null || fail "the log has lost or repeated a line"
reconnected() { (say "$1" seats "ok "); }
for fleet in fleetberth fleetgamelift; do
  await reconnected $fleet
  join $fleet bob
done

step "servers end with their reasons"
ended() { berth get sessions "${session[$1]}" -o json </dev/null | jq -e --arg why "$2" '.[0] | .state == "ended" and (.reason | contains($why))'; }
games delete pod "${server[fleet]}" --wait=false
echo "allocate 400" >&"${input[fleetberth]}"
await ended fleet "its pod was deleted"
await ended fleetberth "memory limit"
gone() { [ -z "$(games get "pod/$1" "secret/$1" --ignore-not-found)" ]; }
await gone "${server[fleetberth]}"
berth get sessions </dev/null

step "two replicas of control on PostgreSQL"
install -d -o postgres /var/lib/store
as_postgres() { (cd /var/lib/store && setpriv --reuid postgres --regid postgres --clear-groups /usr/lib/postgresql/*/bin/"$1" "${@:2}"); }
as_postgres initdb --no-sync --auth trust . >/dev/null
echo "host all all 10.244.0.0/24 trust" >>/var/lib/store/pg_hba.conf
as_postgres postgres -D . -h $address -k . >postgres.log 2>&1 &
kubectl create namespace replicas
kubectl -n replicas create secret generic store --from-literal "url=postgres://postgres@$address/postgres?sslmode=disable"
helm install berth "$chart" --namespace replicas --set image=cluster.test/berth:1,agent.enabled=false,control.replicas=2,control.storeSecret=store >/dev/null
await kubectl -n replicas wait pod/berth-control-0 pod/berth-control-1 --for condition=Ready --timeout 1s
for replica in 0 1; do kubectl -n replicas exec berth-control-$replica -- berth token create --role backend --name "by-$replica" >/dev/null; done
kubectl -n replicas exec berth-control-1 -- berth get tokens | grep -c by- | grep -qx 2 || fail "the replicas do not share their store"
step "passed"
