package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// TicketError says that a ticket ended without a match.
type TicketError struct {
	Ticket *berthv1.Ticket
}

func (e *TicketError) Error() string {
	return fmt.Sprintf("ticket %s: %s: %s", e.Ticket.GetId(), e.Ticket.GetState(), e.Ticket.GetReason())
}

// Queue creates a ticket and waits until it is completed. A ticket that ends otherwise gives a *TicketError.
// progress, if not nil, gets each state on the way; in "requires_acceptance" it or another goroutine calls Accept.
//
// Queue gives the request a key if it has none, and repeats it when a reply is lost. Ending ctx does
// not cancel the ticket. Beside an error, Queue returns the ticket as it was last seen, or nil.
// With the request's Wait it saves a call, but sees nothing before the ticket has ended or requires acceptance.
func (c *Client) Queue(ctx context.Context, request *berthv1.CreateTicketRequest, progress func(*berthv1.Ticket)) (*berthv1.Ticket, error) {
	request = proto.CloneOf(request)
	request.Key = cmp.Or(request.GetKey(), rand.Text())
	return c.awaitTicket(ctx, progress, func() (*berthv1.Ticket, error) {
		response, err := c.CreateTicket(ctx, request)
		request.Wait = false // after an outage, only an answer shows that Berth is back
		return response.GetTicket(), err
	})
}

// AwaitTicket is Queue for a ticket that exists, such as one that another member of the party created.
func (c *Client) AwaitTicket(ctx context.Context, id string, progress func(*berthv1.Ticket)) (*berthv1.Ticket, error) {
	return c.awaitTicket(ctx, progress, func() (*berthv1.Ticket, error) {
		response, err := c.GetTicket(ctx, &berthv1.GetTicketRequest{Id: id})
		return response.GetTicket(), err
	})
}

func (c *Client) awaitTicket(ctx context.Context, progress func(*berthv1.Ticket), first func() (*berthv1.Ticket, error)) (*berthv1.Ticket, error) {
	latest, err := await(ctx, progress, first, func(id string) (*connect.ServerStreamForClient[berthv1.WatchTicketResponse], error) {
		return c.WatchTicket(ctx, &berthv1.WatchTicketRequest{Id: id})
	}, (*berthv1.WatchTicketResponse).GetTicket)
	if err == nil && latest.GetState() != "completed" {
		err = &TicketError{Ticket: latest}
	}
	return latest, err
}

// Accept accepts the match that a ticket is offered: for the whole party, or with a player token for that player. It repeats the call when a reply is lost.
func (c *Client) Accept(ctx context.Context, offered *berthv1.Ticket) error {
	first := true
	return persist(ctx, func(working func()) error {
		if first {
			working() // the offer shows that Berth was there a moment ago
			first = false
		}
		_, err := c.AcceptMatch(ctx, &berthv1.AcceptMatchRequest{Ticket: offered.GetId(), Match: offered.GetMatch()})
		return err
	})
}
