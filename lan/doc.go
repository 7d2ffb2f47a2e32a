// Package lan hosts, finds and joins game sessions on a local network, with no server and no internet.
//
// [Host] starts a session, [Search] finds sessions, and [Join] enters one. Each member then has a [Session], which
// gives it [Event]s in the same order as all others, and carries its messages over QUIC. When the host goes,
// the rest elect another.
//
// The package needs nothing else of Berth. docs/reference/lan.md in its repository has the guarantees and the limits.
package lan
