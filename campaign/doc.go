// Package campaign holds the fault campaign and the soak: real processes under mixed load, with a checker. docs/benchmarks.md says how to run them.
package campaign
