package cli

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/rpc"
)

func age(since *timestamppb.Timestamp) string {
	if since == nil {
		return ""
	}
	switch d := time.Since(since.AsTime()); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", int(max(d, 0).Seconds()))
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd", int(d.Hours()/24))
	}
}

// clock is a time in the local zone, or nothing for nil.
func clock(at *timestamppb.Timestamp) string {
	return mark(at != nil, at.AsTime().Local().Format(time.DateTime))
}

// address is where players connect: the host with the main port.
func address(host string, ports map[string]int32) string {
	if port, ok := ports[game.MainPort(ports)]; ok && host != "" {
		return net.JoinHostPort(host, number(port))
	}
	return host
}

func number(n int32) string { return strconv.Itoa(int(n)) }

func byteSize(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func joinPairs(pairs map[string]string) string {
	return strings.Join(rpc.Each(words.Keys(pairs), func(key string) string { return key + "=" + pairs[key] }), ", ")
}

// mark returns text if set, and otherwise nothing.
func mark(set bool, text string) string {
	if set {
		return text
	}
	return ""
}
