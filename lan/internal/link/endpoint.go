// Package link connects two members over QUIC. A link has one stream of frames, and datagrams.
//
// There is no authority on a LAN. Each member makes a key, and is known by its hash.
package link

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
	"golang.org/x/time/rate"
)

const (
	protocol = "berth-lan"
	// Members judge each other's silence themselves, by a time-out of up to an hour.
	idleTimeout      = 3 * time.Hour
	handshakeTimeout = 5 * time.Second
	// maxHandshakes bounds the memory that strangers can take. maxPerSecond more may begin without proving their address.
	maxHandshakes = 256
	maxPerSecond  = 64
)

// ErrWrongKey says that somebody else answers at a member's address.
var ErrWrongKey = errors.New("another program answers at this address")

var settings = &quic.Config{
	EnableDatagrams: true, HandshakeIdleTimeout: handshakeTimeout, MaxIdleTimeout: idleTimeout, DisablePathMTUDiscovery: true,
	MaxIncomingStreams: 1, MaxIncomingUniStreams: -1,
	InitialStreamReceiveWindow: 128 << 10, MaxStreamReceiveWindow: 2 << 20, MaxConnectionReceiveWindow: 2 << 20,
}

// Endpoint is a member's one UDP port, from which it both dials and accepts.
type Endpoint struct {
	Key     string
	Address netip.AddrPort

	socket     *net.UDPConn
	transport  *quic.Transport
	listener   *quic.Listener
	identity   tls.Certificate
	handshakes atomic.Int32
}

// Listen opens an endpoint with a new key.
func Listen(address string) (*Endpoint, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	conn, err := (&net.ListenConfig{}).ListenPacket(context.Background(), "udp", address)
	if err != nil {
		return nil, err
	}
	e := &Endpoint{Key: keyOf(public), socket: conn.(*net.UDPConn), identity: tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: private}}
	e.Address = addressOf(conn.LocalAddr())
	unproven := rate.NewLimiter(maxPerSecond, maxPerSecond)
	e.transport = &quic.Transport{Conn: conn, VerifySourceAddress: func(net.Addr) bool { return !unproven.Allow() }, ConnContext: e.countHandshake}
	if e.listener, err = e.transport.Listen(e.security(""), settings); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return e, nil
}

type handshakeKey struct{}

// countHandshake counts a connection until it is accepted or fails.
func (e *Endpoint) countHandshake(ctx context.Context, _ *quic.ClientInfo) (context.Context, error) {
	if e.handshakes.Add(1) > maxHandshakes {
		e.handshakes.Add(-1)
		return nil, errors.New("too many handshakes")
	}
	done := sync.OnceFunc(func() { e.handshakes.Add(-1) })
	context.AfterFunc(ctx, done)
	return context.WithValue(ctx, handshakeKey{}, done), nil
}

func keyOf(public any) string {
	key, _ := public.(ed25519.PublicKey)
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:16])
}

func addressOf(address net.Addr) netip.AddrPort {
	both := address.(*net.UDPAddr).AddrPort()
	return netip.AddrPortFrom(both.Addr().Unmap(), both.Port())
}

// security takes any key if want is empty. TLS has the other side prove that it holds the one that it shows.
func (e *Endpoint) security(want string) *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{e.identity}, NextProtos: []string{protocol}, MinVersion: tls.VersionTLS13,
		ClientAuth: tls.RequireAnyClientCert, InsecureSkipVerify: true, SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) != 1 || state.PeerCertificates[0].PublicKeyAlgorithm != x509.Ed25519 ||
				want != "" && keyOf(state.PeerCertificates[0].PublicKey) != want {
				return ErrWrongKey
			}
			return nil
		},
	}
}

// Dial connects to the holder of key, or to anybody if that is empty. The other side learns of the link with its first frame.
func (e *Endpoint) Dial(ctx context.Context, address netip.AddrPort, key string) (*Link, error) {
	conn, err := e.transport.Dial(ctx, net.UDPAddrFromAddrPort(address), e.security(key), settings)
	if err != nil {
		return nil, err
	}
	l := newLink(conn)
	if l.stream, err = conn.OpenStream(); err != nil {
		l.Close("")
		return nil, err
	}
	return l, nil
}

// Accept returns a link on which AwaitStream comes first. It fails once the endpoint is closed.
func (e *Endpoint) Accept(ctx context.Context) (*Link, error) {
	conn, err := e.listener.Accept(ctx)
	if err != nil {
		return nil, err
	}
	conn.Context().Value(handshakeKey{}).(func())()
	return newLink(conn), nil
}

// Close drops the links that are still open, without a word.
func (e *Endpoint) Close() error { return errors.Join(e.transport.Close(), e.socket.Close()) }
