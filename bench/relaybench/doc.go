// Package relaybench makes game-like traffic for measuring a relay: many flows of small packets, each answered by an
// echo server. It needs Linux 5.11 or later.
package relaybench
