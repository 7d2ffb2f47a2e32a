// Command berth hosts multiplayer game servers.
package main

import (
	"os"

	"github.com/berth/berth/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
