package link

import (
	"context"
	"net"

	"github.com/coder/websocket"
)

// OverWebSocket turns a WebSocket into a stream whose Close does not wait for the other side.
func OverWebSocket(ctx context.Context, socket *websocket.Conn) net.Conn {
	return abruptConn{Conn: websocket.NetConn(ctx, socket, websocket.MessageText), socket: socket}
}

type abruptConn struct {
	net.Conn
	socket *websocket.Conn
}

func (c abruptConn) Close() error {
	err := c.socket.CloseNow()
	_ = c.Conn.Close() // releases its timers; the socket is already closed
	return err
}
