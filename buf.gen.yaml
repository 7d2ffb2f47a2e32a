# Run .ci/generate, which installs these plugins at the versions in go.mod.
version: v2
plugins:
  - local: protoc-gen-go
    out: proto
    opt: paths=source_relative
  - local: protoc-gen-connect-go
    out: proto
    opt: [paths=source_relative, simple]
