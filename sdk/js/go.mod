// There is no Go here. This file keeps Go's tools, and the Go module's archive, out of this directory and its node_modules.
module github.com/berth/berth/sdk/js
