// Command guess is a small multiplayer game on Berth: whoever guesses the number first wins.
// Its server shows the server SDK, and its player shows the client.
package main

import (
	"context"
	"log"
	"net"
	"os"
)

func main() {
	log.SetFlags(0)
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "serve":
		err = serve(context.Background(), net.JoinHostPort(args[1], args[2]))
	case len(args) == 2 && args[0] == "play":
		err = play(context.Background(), args[1])
	default:
		log.Fatal("usage: guess play NAME")
	}
	if err != nil {
		log.Fatal(err)
	}
}
