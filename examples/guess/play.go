package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"

	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

// play connects the terminal to the match that find gives a seat in.
func play(find func(*client.Client) (address, seat string, err error)) error {
	berth, err := client.FromEnv()
	if err != nil {
		return err
	}
	defer berth.Close()
	address, seat, err := find(berth)
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Println("Connected to", address)
	// The game's protocol is lines of text, and the first is the seat's id.
	fmt.Fprintln(conn, seat)
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	}()
	_, err = io.Copy(os.Stdout, conn)
	return err
}

// findSeat is what a game's backend does: it joins a match that has room, or else starts one.
func findSeat(ctx context.Context, berth *client.Client, player string) (address, seat string, err error) {
	reserve := func(session, host string, ports map[string]int32) (string, string, error) {
		response, err := berth.ReserveSeats(ctx, &berthv1.ReserveSeatsRequest{Session: session, Players: []*berthv1.Player{{Id: player}}})
		if err != nil {
			return "", "", err
		}
		return net.JoinHostPort(host, strconv.Itoa(int(ports["game"]))), response.GetSeats()[0].GetId(), nil
	}
	running, err := berth.ListSessions(ctx, &berthv1.ListSessionsRequest{Fleet: "guess", Filter: &berthv1.Filter{State: "active"}})
	if err != nil {
		return "", "", err
	}
	for _, session := range running.GetSessions() {
		address, seat, err = reserve(session.GetId(), session.GetHost(), session.GetPorts())
		if reason := client.Reason(err); reason != "session_full" && reason != "session_closed" && reason != "session_not_active" {
			return address, seat, err
		}
	}
	placement, err := berth.Spawn(ctx, &berthv1.CreatePlacementRequest{Fleet: "guess"}, nil)
	if err != nil {
		return "", "", err
	}
	return reserve(placement.GetSession(), placement.GetHost(), placement.GetPorts())
}
