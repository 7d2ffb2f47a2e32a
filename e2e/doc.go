// Package e2e tests the built binary with real processes, sockets and games. Its tests need Linux.
package e2e
