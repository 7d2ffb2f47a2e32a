// Command guess is a small multiplayer game on Berth: whoever guesses the number first wins.
// Its server shows the server SDK, and its player shows the client.
package main

import (
	"context"
	"log"
	"net"
	"os"

	"github.com/berth/berth/sdk/client"
)

func main() {
	log.SetFlags(0)
	ctx := context.Background()
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "serve":
		err = serve(ctx, net.JoinHostPort(args[1], args[2]))
	case len(args) == 2 && args[0] == "play":
		err = play(func(berth *client.Client) (string, string, error) { return findSeat(ctx, berth, args[1]) })
	case len(args) == 3 && args[0] == "queue":
		err = play(func(berth *client.Client) (string, string, error) { return queue(ctx, berth, args[1], args[2]) })
	default:
		log.Fatal("usage: guess play NAME | guess queue NAME SKILL")
	}
	if err != nil {
		log.Fatal(err)
	}
}
