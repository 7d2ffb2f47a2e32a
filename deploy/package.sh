#!/usr/bin/env bash
# Builds Berth's archives, its .deb files and their checksums. The same commit and Go release give the same bytes.
# It needs Go, GNU tar, zip and dpkg-deb. The version is the commit's tag, or else Go's pseudo-version of the commit.
set -euo pipefail
all_targets=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64)
usage="usage: deploy/package.sh [--out DIR] [TARGET...]
       deploy/package.sh [--out DIR] --binary FILE

  TARGET         ${all_targets[*]}; all by default
  --out DIR      by default dist/ in the checkout
  --binary FILE  package this build for this machine, and compile nothing"

refuse() { printf 'package.sh: %s\n%s\n' "$1" "$usage" >&2; exit 2; }

root=$(cd "$(dirname "$0")/.." && pwd)
out=$root/dist prebuilt='' targets=()
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) echo "$usage"; exit ;;
    --out) [ -n "${2:-}" ] || refuse "--out needs a directory"; out=$(realpath -m -- "$2"); shift ;;
    --binary) [ -f "${2:-}" ] || refuse "--binary needs a file"; prebuilt=$(realpath -- "$2"); shift ;;
    *) [[ $1 != *' '* && " ${all_targets[*]} " == *" $1 "* ]] || refuse "there is no target \"$1\""; targets+=("$1") ;;
  esac
  shift
done
cd "$root"
host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
if [ -n "$prebuilt" ]; then
  [ ${#targets[@]} = 0 ] || refuse "--binary takes no target"
  targets=("$host")
elif [ ${#targets[@]} = 0 ]; then
  targets=("${all_targets[@]}")
fi
for need in linux:dpkg-deb windows:zip; do
  if [[ ${targets[*]} == *"${need%:*}"* ]] && ! command -v "${need#*:}" >/dev/null; then
    echo "package.sh: the ${need%:*} targets need ${need#*:}" >&2
    exit 1
  fi
done

umask 022
export LC_ALL=C TZ=UTC CGO_ENABLED=0 GOFLAGS=-mod=readonly GOWORK=off GOAMD64=v1 GOARM64=v8.0
unset GOOS GOARCH GOEXPERIMENT GZIP ZIP ZIPOPT TAR_OPTIONS
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# binary_for prints the path of a target's binary, and builds it once.
binary_for() {
  local path=${prebuilt:-$work/bin/$1}
  [ -e "$path" ] || GOOS=${1%/*} GOARCH=${1#*/} go build -trimpath -gcflags=all=-dwarf=false -ldflags='-s -w' -o "$path" ./cmd/berth || return
  echo "$path"
}

# licences prints those of Go and of each module in a binary.
licences() {
  local module directory file
  { echo "Go $(go env GOROOT)"; go version -m "$1" | awk '$1 == "dep" { print $2 }' | xargs go list -m -f '{{.Path}}@{{.Version}} {{.Dir}}'; } |
    while read -r module directory; do
      # Of Go's commands and tests nothing is in the binary.
      find "$directory/" \( -name testdata -o -name cmd \) -prune -o -type f ! -name '*.go' ! -name '*.sh' \
        \( -iname '*LICEN[CS]E*' -o -name 'COPYING*' -o -name 'NOTICE*' -o -name PATENTS \) -printf '%P\n' | sort >"$work/found"
      [ -s "$work/found" ] || { echo "package.sh: $module has no licence" >&2; exit 1; }
      while read -r file; do
        printf '\n==== %s: %s ====\n\n' "$module" "$file"
        cat "$directory/$file"
      done <"$work/found"
    done
}

version_of() { go version -m "$1" | awk '$1 == "mod" { print $3 }'; }

stamp() { find "$1" -exec touch --no-dereference --date "@$SOURCE_DATE_EPOCH" {} +; }

# stage fills the directory that a target's archive holds.
stage() {
  local target=$1 dir=$2 binary program=berth
  [[ $target != windows/* ]] || program=berth.exe
  binary=$(binary_for "$target")
  [ "$(version_of "$binary")" = "$(version_of "$native")" ] || { echo "package.sh: the checkout has changed during the build" >&2; exit 1; }
  install -D -m 755 "$binary" "$dir/$program"
  install -m 644 LICENSE NOTICE README.md "$dir"
  cp -R "$work/generated/." "$dir"
  licences "$binary" >"$dir/THIRD-PARTY-LICENSES"
  [[ $target != linux/* ]] || install -D -m 644 -t "$dir/systemd" deploy/systemd/*.{service,conf}
  stamp "$dir"
}

make_deb() {
  local architecture=$1 from=$2 tree=$work/deb-$1 unit
  local doc=$tree/usr/share/doc/berth
  # For dpkg, "~" puts a prerelease before its release.
  local debian_version=${version//-/\~}
  install -D -m 755 "$from/berth" "$tree/usr/bin/berth"
  install -d "$tree/etc/berth" "$tree/usr/lib/systemd/system"
  for unit in "$from"/systemd/*.service; do
    sed 's|/usr/local/bin/berth|/usr/bin/berth|' "$unit" >"$tree/usr/lib/systemd/system/${unit##*/}"
  done
  install -D -m 644 "$from/systemd/sysusers.conf" "$tree/usr/lib/sysusers.d/berth.conf"
  install -D -m 644 -t "$tree/usr/share/berth" "$from/systemd/delegate.conf" "$from/berth.schema.json"
  install -D -m 644 "$from/completions/berth.bash" "$tree/usr/share/bash-completion/completions/berth"
  install -D -m 644 "$from/completions/berth.zsh" "$tree/usr/share/zsh/vendor-completions/_berth"
  install -D -m 644 -t "$tree/usr/share/fish/vendor_completions.d" "$from/completions/berth.fish"
  install -D -m 644 deploy/debian/lintian-overrides "$tree/usr/share/lintian/overrides/berth"
  install -D -m 644 -t "$doc" deploy/debian/copyright "$from"/{NOTICE,README.md,THIRD-PARTY-LICENSES}
  printf 'berth (%s) unstable; urgency=medium\n\n  * Built from the source at version %s.\n\n -- %s  %s\n' "$debian_version" "$version" \
    "$(sed -n 's/^Maintainer: //p' deploy/debian/control)" "$(date --rfc-email --date "@$SOURCE_DATE_EPOCH")" | gzip -9n >"$doc/changelog.gz"

  install -D -m 755 -t "$tree/DEBIAN" deploy/debian/{postinst,prerm,postrm}
  sed -e "s/@VERSION@/$debian_version/" -e "s/@ARCHITECTURE@/$architecture/" \
    -e "s/@SIZE@/$(find "$tree/usr" -type f -printf '%s\n' | awk '{ sum += int(($1 + 1023) / 1024) } END { print sum }')/" deploy/debian/control >"$tree/DEBIAN/control"
  (cd "$tree" && find usr -type f | sort | xargs md5sum >DEBIAN/md5sums)
  stamp "$tree"
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$tree" "$work/out/berth_${version}_$architecture.deb" >/dev/null
}

native=$(binary_for "$host")
version=$(version_of "$native" | cut -c 2-)
committed=$(go version -m "$native" | sed -n 's/.*vcs\.time=//p')
if [[ $version != [0-9]* ]]; then
  echo "package.sh: warning: only a git checkout has a version, so this one is called 0.0.0" >&2
  version=0.0.0
fi
# A zip file knows no earlier time.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(date --date "${committed:-1980-01-01}" +%s)}
export SOURCE_DATE_EPOCH

mkdir -p "$work/generated/completions" "$work/out" "$out"
"$native" schema >"$work/generated/berth.schema.json"
for shell in bash zsh fish powershell; do
  "$native" completion "$shell" >"$work/generated/completions/berth.${shell/powershell/ps1}"
done

for target in "${targets[@]}"; do
  echo "packaging $target" >&2
  name=berth_${version}_${target/\//_}
  stage "$target" "$work/$name"
  case $target in
    windows/*) (cd "$work" && find "$name" | sort | zip -q -X -@ "out/$name.zip") ;;
    *) tar --create --directory "$work" --format ustar --sort name --owner 0 --group 0 --numeric-owner "$name" | gzip -n >"$work/out/$name.tar.gz" ;;
  esac
  [[ $target != linux/* ]] || make_deb "${target#*/}" "$work/$name"
done

# The sums cover this version's files from earlier runs too.
mv "$work"/out/* "$out"
(cd "$out" && sha256sum "berth_${version}_"* >SHA256SUMS)
printf '%s\n' "$out/berth_${version}_"* "$out/SHA256SUMS"
