package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"

	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

// queue is what a backend does that lets the matchmaker choose. It would look the skill up, not ask the player.
func queue(ctx context.Context, berth *client.Client, player, skill string) (address, seat string, err error) {
	rating, err := strconv.ParseFloat(skill, 64)
	if err != nil {
		return "", "", fmt.Errorf("the skill must be a number: %w", err)
	}
	attributes := &structpb.Struct{Fields: map[string]*structpb.Value{"skill": structpb.NewNumberValue(rating)}}
	request := &berthv1.CreateTicketRequest{Matchmaker: "guess", Players: []*berthv1.TicketPlayer{{Id: player, Attributes: attributes}}}
	waiting, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	ticket, err := berth.Queue(waiting, request, func(t *berthv1.Ticket) { fmt.Println("Ticket", t.GetId(), "is", t.GetState()) })
	if waiting.Err() != nil && ticket != nil {
		// A ticket outlives its caller, and a player who has gone would be a no-show in somebody's match.
		_, err = berth.CancelTicket(ctx, &berthv1.CancelTicketRequest{Id: ticket.GetId()})
		return "", "", cmp.Or(err, errors.New("the ticket is cancelled"))
	}
	if err != nil {
		return "", "", err
	}
	return net.JoinHostPort(ticket.GetHost(), strconv.Itoa(int(ticket.GetPorts()["game"]))), ticket.GetPlayers()[0].GetSeat(), nil
}
