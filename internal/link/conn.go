package link

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"net"
	"time"
)

const maxMessageBytes = 64 << 20

// Conn carries JSON messages. One goroutine may send while another receives.
type Conn struct {
	conn     net.Conn
	lines    *bufio.Scanner
	patience time.Duration
}

// NewConn wraps conn. A Send or Receive that takes longer than patience fails; zero means no limit.
func NewConn(conn net.Conn, patience time.Duration) *Conn {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxMessageBytes)
	return &Conn{conn: conn, lines: lines, patience: patience}
}

func (c *Conn) deadline() time.Time {
	if c.patience == 0 {
		return time.Time{}
	}
	return time.Now().Add(c.patience)
}

// Send writes one message.
func (c *Conn) Send(message any) error {
	if err := c.conn.SetWriteDeadline(c.deadline()); err != nil {
		return err
	}
	return json.NewEncoder(c.conn).Encode(message)
}

// Receive reads one message.
func (c *Conn) Receive(message any) error {
	if err := c.conn.SetReadDeadline(c.deadline()); err != nil {
		return err
	}
	if !c.lines.Scan() {
		return cmp.Or(c.lines.Err(), io.EOF)
	}
	return json.Unmarshal(c.lines.Bytes(), message)
}

// Close ends the connection, and with it any Send or Receive.
func (c *Conn) Close() { _ = c.conn.Close() }
