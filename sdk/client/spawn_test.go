package client_test

import (
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/proto/berth/v1/berthv1connect"
	"github.com/berth/berth/sdk/client"
)

type placements struct {
	berthv1connect.UnimplementedPlacementServiceHandler
}

func (placements) CreatePlacement(_ context.Context, r *berthv1.CreatePlacementRequest) (*berthv1.CreatePlacementResponse, error) {
	return &berthv1.CreatePlacementResponse{Placement: &berthv1.Placement{Id: r.Key, State: "pending"}}, nil
}

func (placements) WatchPlacement(_ context.Context, r *berthv1.WatchPlacementRequest, stream *connect.ServerStream[berthv1.WatchPlacementResponse]) error {
	_ = stream.Send(&berthv1.WatchPlacementResponse{Placement: &berthv1.Placement{Id: r.Id, State: "starting"}})
	return stream.Send(&berthv1.WatchPlacementResponse{Placement: &berthv1.Placement{Id: r.Id, State: "fulfilled", EndTime: timestamppb.Now()}})
}

// brittleListener breaks each connection after some bytes, in the two ways that a killed process does.
type brittleListener struct {
	net.Listener
	random *rand.Rand
}

func (l brittleListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	_ = conn.(*net.TCPConn).SetLinger(-l.random.IntN(2))
	left := l.random.IntN(1200)
	if left < 200 {
		conn.Close()
	}
	return &brittleConn{conn, left - 200}, nil
}

type brittleConn struct {
	net.Conn
	left int
}

func (c *brittleConn) Write(data []byte) (int, error) {
	if c.left -= len(data); c.left < 0 {
		_, _ = c.Conn.Write(data[:max(0, len(data)+c.left)])
		c.Close()
		return 0, net.ErrClosed
	}
	return c.Conn.Write(data)
}

func TestSpawnOutlastsConnectionsThatBreakAnywhere(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_, handler := berthv1connect.NewPlacementServiceHandler(placements{})
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(brittleListener{listener, rand.New(rand.NewPCG(1, 1))}) }()
	defer server.Close()
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			c, _ := client.New(client.Config{URL: "http://" + listener.Addr().String()})
			defer c.Close()
			for range 20 {
				if _, err := c.Spawn(t.Context(), &berthv1.CreatePlacementRequest{}, func(*berthv1.Placement) {}); err != nil {
					t.Errorf("%T: %v", err, err)
				}
			}
		})
	}
	callers.Wait()
}

// restarting breaks off every call that waits, as a control does that is restarted meanwhile.
type restarting struct{ placements }

func (p restarting) CreatePlacement(ctx context.Context, r *berthv1.CreatePlacementRequest) (*berthv1.CreatePlacementResponse, error) {
	if r.Wait {
		return nil, connect.NewError(connect.CodeUnavailable, net.ErrClosed)
	}
	return p.placements.CreatePlacement(ctx, r)
}

// Otherwise a long wait between two short outages would count as one long outage.
func TestSpawnSeesThatBerthIsBackBeforeItWaitsAgain(t *testing.T) {
	_, handler := berthv1connect.NewPlacementServiceHandler(restarting{})
	server := httptest.NewServer(handler)
	defer server.Close()
	c, _ := client.New(client.Config{URL: server.URL})
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if _, err := c.Spawn(ctx, &berthv1.CreatePlacementRequest{}, nil); err != nil {
		t.Fatal(err)
	}
}
