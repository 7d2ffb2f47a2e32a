package dialect

// In version 0.7 a packet has flags in its first byte, and a control message after seven bytes of header.
const (
	teeworldsControl     = 0x04
	teeworldsConnless    = 0x20
	teeworldsHeaderBytes = 7
	teeworldsConnect     = 1
	teeworldsToken       = 5
	// teeworldsOldConnect is how version 0.6 and DDNet join.
	teeworldsOldConnect = "\x10\x00\x00\x01"
)

func readTeeworlds(datagram []byte) Kind {
	switch {
	case len(datagram) < len(teeworldsOldConnect):
		return Unknown
	case datagram[0]&teeworldsConnless != 0:
		return Query
	case string(datagram[:len(teeworldsOldConnect)]) == teeworldsOldConnect:
		return Player
	case len(datagram) <= teeworldsHeaderBytes || datagram[0]&teeworldsControl == 0:
		return Unknown
	case datagram[teeworldsHeaderBytes] == teeworldsToken:
		return Knock
	case datagram[teeworldsHeaderBytes] == teeworldsConnect:
		return Player
	default:
		return Unknown
	}
}
