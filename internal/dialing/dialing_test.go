package dialing

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/emptypb"
)

func TestAConnectionThatBreaksIsUnavailable(t *testing.T) {
	const halfAReply = "HTTP/1.1 200 OK\r\nContent-Type: application/proto\r\nContent-Length: 9\r\n\r\nx"
	for name, c := range map[string]struct {
		sent  string
		reset bool
	}{"closed at once": {}, "reset at once": {"", true}, "closed in the reply": {halfAReply, false}, "reset in the reply": {halfAReply, true}} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, c.sent)
			if c.reset {
				_ = conn.(*net.TCPConn).SetLinger(0)
			}
			conn.Close()
		}))
		client, _ := NewHTTPClient("token", "", "")
		_, err := connect.NewClient[emptypb.Empty, emptypb.Empty](client, server.URL+"/s/Call").CallUnary(t.Context(), connect.NewRequest(&emptypb.Empty{}))
		if server.Close(); connect.CodeOf(err) != connect.CodeUnavailable {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
