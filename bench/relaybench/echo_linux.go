package relaybench

import (
	"errors"
	"net"
	"net/netip"
	"sync"
)

// Echo returns every UDP datagram and TCP byte to its sender.
type Echo struct {
	datagrams *net.UDPConn
	streams   *net.TCPListener
	routines  sync.WaitGroup
}

// NewEcho serves both protocols at address.
func NewEcho(address netip.AddrPort) (e *Echo, err error) {
	e = &Echo{}
	if e.datagrams, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(address)); err != nil {
		return nil, err
	}
	if e.streams, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address)); err != nil {
		return nil, errors.Join(err, e.datagrams.Close())
	}
	_ = e.datagrams.SetReadBuffer(4 << 20) // a smaller one shows as loss
	e.routines.Go(e.serveDatagrams)
	e.routines.Go(e.serveStreams)
	return e, nil
}

// Close returns once the clients have closed their connections too.
func (e *Echo) Close() {
	_, _ = e.datagrams.Close(), e.streams.Close()
	e.routines.Wait()
}

func (e *Echo) serveDatagrams() {
	buffer := make([]byte, packetBytes)
	for {
		count, from, err := e.datagrams.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		_, _ = e.datagrams.WriteToUDPAddrPort(buffer[:count], from) // a failure shows as loss
	}
}

func (e *Echo) serveStreams() {
	for {
		conn, err := e.streams.Accept()
		if err != nil {
			return
		}
		e.routines.Go(func() {
			defer conn.Close()
			// io.Copy would splice through a pipe for each flow.
			buffer := make([]byte, 16*packetBytes)
			for count, err := conn.Read(buffer); err == nil; count, err = conn.Read(buffer) {
				_, _ = conn.Write(buffer[:count]) // the next read fails too
			}
		})
	}
}
