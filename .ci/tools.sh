# Sourced by the scripts beside it, from the repository's root. Puts the build tools on PATH,
# and installs those that are missing. They stay out of go.mod, so that users of the SDKs do not inherit them.
buf_version=1.66.0
lint_version=2.12.2
apidiff_version=v0.0.0-20261211212107-2c960c75c82f

version_of() { go list -m -f '{{.Version}}' "$1"; }
protobuf_version=$(version_of google.golang.org/protobuf)
connect_version=$(version_of connectrpc.com/connect)

tools="${XDG_CACHE_HOME:-$HOME/.cache}/berth-tools/$buf_version-$lint_version-${apidiff_version##*-}-$protobuf_version-$connect_version"
export PATH="$tools/bin:$PATH"
# Cached findings name files by absolute path, so a cache shared with a deleted checkout reports false ones.
export GOLANGCI_LINT_CACHE="$tools/lint-cache/$(pwd -P | cksum | cut -d' ' -f1)"

if [ ! -e "$tools/complete" ]; then
  rm -rf "$tools"
  # Ready-made programs save several minutes over building them.
  if ! { command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge "buf=$buf_version" "golangci-lint=$lint_version"; }; then
    GOBIN="$tools/bin" go install "github.com/bufbuild/buf/cmd/buf@v$buf_version"
    GOBIN="$tools/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
  fi
  GOBIN="$tools/bin" go install "google.golang.org/protobuf/cmd/protoc-gen-go@$protobuf_version"
  GOBIN="$tools/bin" go install "connectrpc.com/connect/cmd/protoc-gen-connect-go@$connect_version"
  GOBIN="$tools/bin" go install "golang.org/x/exp/cmd/apidiff@$apidiff_version"
  touch "$tools/complete"
fi
