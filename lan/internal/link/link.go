package link

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"

	"github.com/quic-go/quic-go"
)

// Link is a connection to one member, or to somebody who wants to be one. One goroutine may read while another writes.
type Link struct {
	Key     string
	Address netip.AddrPort

	conn   *quic.Conn
	stream *quic.Stream
}

func newLink(conn *quic.Conn) *Link {
	return &Link{Key: keyOf(conn.ConnectionState().TLS.PeerCertificates[0].PublicKey), Address: addressOf(conn.RemoteAddr()), conn: conn}
}

// AwaitStream waits for the dialler's first bytes.
func (l *Link) AwaitStream() (err error) {
	l.stream, err = l.conn.AcceptStream(l.conn.Context())
	return err
}

// Prove shows that this side knows secret, in a way that is good for this link alone.
func (l *Link) Prove(secret []byte) []byte {
	state := l.conn.ConnectionState().TLS
	binding, err := state.ExportKeyingMaterial("EXPORTER-berth-lan", nil, sha256.Size)
	if err != nil {
		panic(err) // TLS 1.3 always exports
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write(binding)
	return mac.Sum(nil)
}

// Write sends frames in order. It waits while the other side does not read.
func (l *Link) Write(frames ...[]byte) error {
	var b []byte
	for _, frame := range frames {
		b = append(binary.BigEndian.AppendUint32(b, uint32(len(frame))), frame...)
	}
	_, err := l.stream.Write(b)
	return err
}

// Read returns the next frame, which is not empty, or io.EOF once the other side has finished.
func (l *Link) Read(limit int) ([]byte, error) {
	var head [4]byte
	if _, err := io.ReadFull(l.stream, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[:])
	if size == 0 || size > uint32(limit) {
		return nil, fmt.Errorf("a frame has %d bytes; the limit is %d", size, limit)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(l.stream, frame)
	return frame, err
}

// Finish says that no frame follows. The other side closes the link when it has read them all.
func (l *Link) Finish() { _ = l.stream.Close() }

// SendDatagram waits while the network is congested.
func (l *Link) SendDatagram(datagram []byte) error { return l.conn.SendDatagram(datagram) }

// ReceiveDatagram fails once the link is closed.
func (l *Link) ReceiveDatagram() ([]byte, error) { return l.conn.ReceiveDatagram(context.Background()) }

// Close ends the link at once, and tries to tell the other side why.
func (l *Link) Close(why string) { _ = l.conn.CloseWithError(0, why) }

// Closed is closed with the link.
func (l *Link) Closed() <-chan struct{} { return l.conn.Context().Done() }

// Why returns what the other side gave to Close, if that is how the link has ended.
func (l *Link) Why() string {
	<-l.Closed()
	if closed, ok := errors.AsType[*quic.ApplicationError](context.Cause(l.conn.Context())); ok && closed.Remote {
		return closed.ErrorMessage
	}
	return ""
}
