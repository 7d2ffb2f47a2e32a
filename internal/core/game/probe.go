package game

import (
	"bytes"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/words"
)

const maxProbeBytes = 1400

// Probe is a request that only the running game can answer. An open port alone proves nothing:
// the kernel accepts connections for a process that is still loading, or stopped.
type Probe struct {
	Port      string `json:"port,omitempty"`
	HTTP      string `json:"http,omitempty"`
	Send      string `json:"send,omitempty"`
	SendHex   string `json:"sendHex,omitempty"`
	PadTo     int    `json:"padTo,omitempty"`
	Expect    string `json:"expect,omitempty"`
	ExpectHex string `json:"expectHex,omitempty"`
}

var httpSuccess = regexp.MustCompile(`^HTTP/1\.[01] 2\d\d`)

// PortName names the port that the probe goes to.
func (p Probe) PortName(ports map[string]Protocol) string {
	if p.Port != "" {
		return p.Port
	}
	return MainPort(ports)
}

// Request returns the bytes to send. It is empty for a game that speaks first.
func (p Probe) Request() []byte {
	if p.HTTP != "" {
		return []byte("GET " + p.HTTP + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
	}
	request, _ := decodeHex(p.SendHex) // validated when it was applied
	request = append(request, p.Send...)
	return append(request, make([]byte, max(0, p.PadTo-len(request)))...)
}

// Accepts reports whether reply, which may be the start of a longer one, is the expected answer.
func (p Probe) Accepts(reply []byte) bool {
	if p.HTTP != "" && !httpSuccess.Match(reply) {
		return false
	}
	expected, _ := decodeHex(p.ExpectHex) // validated when it was applied
	return len(reply) > 0 && bytes.Contains(reply, append(expected, p.Expect...))
}

func decodeHex(text string) ([]byte, error) {
	return hex.DecodeString(strings.Join(strings.Fields(text), ""))
}

func (p Probe) validate(ports map[string]Protocol, problems *fault.Problems) {
	protocol, ok := ports[p.PortName(ports)]
	if !ok {
		problems.Addf("ready.probe.port", "the game has no port %s; %s",
			words.Quote(p.PortName(ports)), words.Hint(p.Port, words.Keys(ports)))
	}
	if _, err := decodeHex(p.SendHex); err != nil {
		problems.Addf("ready.probe.sendHex", "must be pairs of hexadecimal digits")
	}
	if _, err := decodeHex(p.ExpectHex); err != nil {
		problems.Addf("ready.probe.expectHex", "must be pairs of hexadecimal digits")
	}
	switch {
	case countSet(p.HTTP != "", p.Send != "", p.SendHex != "") > 1:
		problems.Addf("ready.probe", "set only one of http, send and sendHex")
	case p.Expect != "" && p.ExpectHex != "":
		problems.Addf("ready.probe", "set only one of expect and expectHex")
	case p.PadTo < 0 || p.PadTo > maxProbeBytes || len(p.Request()) > maxProbeBytes:
		problems.Addf("ready.probe", "a request may have at most %d bytes", maxProbeBytes)
	case p.HTTP != "" && (!strings.HasPrefix(p.HTTP, "/") || strings.ContainsAny(p.HTTP, " \r\n")):
		problems.Addf("ready.probe.http", "must be a path such as /healthz")
	case protocol == UDP && (p.HTTP != "" || len(p.Request()) == 0):
		problems.Addf("ready.probe", "a UDP port needs send or sendHex")
	}
}
