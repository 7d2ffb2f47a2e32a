package dialect

import (
	"bytes"
	"strings"
)

// sourceQueries are the A2S requests: info, players, rules, challenge and ping.
const sourceQueries = "TUVWi"

func readSource(datagram []byte) Kind {
	if request, found := bytes.CutPrefix(datagram, []byte(outOfBand)); found && len(request) > 0 && strings.IndexByte(sourceQueries, request[0]) >= 0 {
		return Query
	}
	return Player
}
