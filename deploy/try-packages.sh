#!/usr/bin/env bash
# Installs Berth as its users do, with "go install" from a git URL and from the .deb, and runs each as an ordinary user
# outside the checkout. It fails if a run fails or leaves a process. "go install" gets the last commit.
#
#   sudo deploy/try-packages.sh [ARGUMENT...]    the arguments of berth; by default: demo --duration 20s
#
# It needs root, Go, git, dpkg, iproute2 and overlayfs. The installation and the runs have mounts, processes and a network
# of their own, so nothing of them stays on the machine.
set -euo pipefail
module=github.com/berth/berth
script=$(realpath "$0")

say() { printf '\n== %s\n' "$*"; }
fail() { echo "try-packages.sh: $*" >&2; exit 1; }

# run_as_user runs a program of Berth's in a new home.
run_as_user() {
  local home left user=65534
  home=$(mktemp -d /home/user.XXXXXX)
  chown "$user:$user" "$home"
  (cd "$home" && timeout --kill-after 10 180 setpriv --reuid "$user" --regid "$user" --clear-groups \
    env -i HOME="$home" PATH=/usr/local/bin:/usr/bin:/bin "$@") || fail "$* has failed"
  # The namespace's first process may have yet to collect one that has exited.
  left=$(grep -lE "^Uid:\s+$user\s" /proc/[0-9]*/status 2>/dev/null | xargs -r grep -L '^State:\s*Z' 2>/dev/null | xargs -r grep -h '^Name:' 2>/dev/null || true)
  [ -z "$left" ] || fail "$* has left processes:"$'\n'"$left"
}

inside() {
  local work=$1 dir
  shift
  ip link set lo up
  mount -t tmpfs tmpfs "$work/layers"
  for dir in etc usr var; do
    mkdir -p "$work/layers/$dir"/{upper,work}
    mount -t overlay overlay -o "lowerdir=/$dir,upperdir=$work/layers/$dir/upper,workdir=$work/layers/$dir/work" "/$dir"
  done
  cd "$work"
  # With an empty /run, the package's scripts do not see the machine's systemd.
  for dir in /run /home /tmp; do mount -t tmpfs tmpfs "$dir"; done

  say "the binary from go install: berth $*"
  install -D bin/berth /home/go/bin/berth
  /home/go/bin/berth --version
  run_as_user /home/go/bin/berth "$@"

  say "the .deb: berth $*"
  dpkg --install dist/*.deb
  /usr/bin/berth --version
  run_as_user /usr/bin/berth "$@"

  say "removing the .deb"
  mkdir -p /var/lib/berth
  touch /var/lib/berth/kept /etc/berth/kept
  dpkg --purge berth
  [ ! -e /usr/bin/berth ] || fail "the program is still there"
  [[ -e /var/lib/berth/kept && -e /etc/berth/kept ]] || fail "the purge has deleted data"
}

if [ "${1:-}" = --inside ]; then
  shift
  inside "$@"
  exit
fi

[ "$(id -u)" = 0 ] || fail "it needs root"
[ $# -gt 0 ] || set -- demo --duration 20s
root=$(dirname "$(dirname "$script")")
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
mkdir "$work/layers"

say "go install"
printf '[safe]\n\tdirectory = *\n[url "file://%s"]\n\tinsteadOf = https://%s\n' "$work/berth.git" "$module" >"$work/gitconfig"
(
  export GIT_CONFIG_GLOBAL=$work/gitconfig GIT_ALLOW_PROTOCOL=file
  git clone --quiet --bare "$root" "$work/berth.git"
  go -C "$root" mod download
  dependencies=$(go env GOMODCACHE)/cache/download
  cd "$work"
  # The dependencies come from the machine's module cache, which has checked them, into one that goes away afterwards.
  CGO_ENABLED=0 GOBIN=$work/bin GOMODCACHE=$work/modules GOPROXY=file://$dependencies GOPRIVATE=$module GOSUMDB=off \
    go install -trimpath -gcflags=all=-dwarf=false "$module/cmd/berth@$(git -C berth.git rev-parse HEAD)"
)

say "deploy/package.sh"
"$root/deploy/package.sh" --out "$work/dist" "linux/$(go env GOHOSTARCH)"

unshare --mount --net --pid --fork --kill-child --mount-proc "$script" --inside "$work" "$@"
say "both work"
