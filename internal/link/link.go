// Package link is the connection between an agent and control: one JSON message to a line, over a
// WebSocket or, within one process, a pipe. Unknown fields are ignored, so messages can grow.
package link

import (
	"time"

	"github.com/berth/berth/internal/core/exchange"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/presence"
)

// Path is where control takes agents' connections. A change that old agents cannot follow needs a new one.
const Path = "/node/v1/link"

// Patience is how long either side waits for the other before it drops the connection.
const Patience = 15 * time.Second

// Up is a message from an agent. The first has Hello, and no other does.
type Up struct {
	Hello     *exchange.Hello          `json:"hello,omitempty"`
	Heartbeat bool                     `json:"heartbeat,omitempty"`
	Closing   bool                     `json:"closing,omitempty"`
	Servers   []exchange.Observed      `json:"servers,omitempty"`
	Worlds    []exchange.ObservedWorld `json:"worlds,omitempty"`
	Outcomes  []Outcome                `json:"outcomes,omitempty"`
	Calls     []Call                   `json:"calls,omitempty"`
	Logs      []LogChunk               `json:"logs,omitempty"`
}

// Down is a message from control. Each confirms that an earlier message is committed;
// one that says nothing else is the answer to a heartbeat.
type Down struct {
	// Refusal ends the connection.
	Refusal *fault.Error `json:"refusal,omitempty"`
	// Certificate answers Hello.CertificateRequest, in PEM.
	Certificate string                  `json:"certificate,omitempty"`
	Servers     []exchange.Desired      `json:"servers,omitempty"`
	Worlds      []exchange.DesiredWorld `json:"worlds,omitempty"`
	Orders      []Order                 `json:"orders,omitempty"`
	Replies     []Reply                 `json:"replies,omitempty"`
	LogRequests []LogRequest            `json:"logRequests,omitempty"`
}

// Call is an agent's request with a number that its Reply repeats. Without Notes or Transfer it is a game's.
type Call struct {
	Number uint64 `json:"number"`
	exchange.Call
	Notes    []presence.Note    `json:"notes,omitempty"`
	Transfer *exchange.Transfer `json:"transfer,omitempty"`
}

// Reply answers a Call.
type Reply struct {
	Number uint64 `json:"number"`
	exchange.Result
	// Data is the part of an archive that was fetched.
	Data  []byte       `json:"data,omitempty"`
	Error *fault.Error `json:"error,omitempty"`
}

// Order is control's request with a number that its Outcome repeats.
type Order struct {
	Number uint64 `json:"number"`
	exchange.Order
}

// Outcome answers an Order.
type Outcome struct {
	Number uint64 `json:"number"`
	exchange.Outcome
	Error *fault.Error `json:"error,omitempty"`
}

// LogRequest asks for a part of a server's or a world's log: its last Tail lines if Tail is set, or else what follows Offset.
type LogRequest struct {
	Number uint64 `json:"number"`
	Server string `json:"server"`
	Offset int64  `json:"offset,omitempty"`
	Tail   int    `json:"tail,omitempty"`
}

// LogChunk answers a LogRequest.
type LogChunk struct {
	Number uint64    `json:"number"`
	Lines  []LogLine `json:"lines,omitempty"`
	// Next is the offset after these lines, and End the offset after the whole log.
	Next int64 `json:"next"`
	End  int64 `json:"end"`
	// Final says that the server had ended before this chunk was read.
	Final bool         `json:"final,omitempty"`
	Error *fault.Error `json:"error,omitempty"`
}

// LogLine is one line of a server's output.
type LogLine struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
	// Offset is where the line starts in its log. It stays on the node.
	Offset int64 `json:"-"`
}
