package gateway

import (
	"hash/maphash"
	"net/netip"
	"slices"
	"time"

	"github.com/berth/berth/internal/core/moment"
	"github.com/berth/berth/internal/core/world"
)

// The names in Survey.Refused.
const (
	refusedByDeny         = "deny"
	refusedByAllow        = "allow"
	refusedByFlows        = "flows"
	refusedByAddressFlows = "flowsPerAddress"
	refusedByWakeRate     = "wakesPerHour"
	// refusedByQueue counts datagrams that found the queue of their flow or world full.
	refusedByQueue = "queue"
	// refusedByAnswerRate counts queries that were not answered from a stored reply.
	refusedByAnswerRate = "answers"
	// refusedByRecordRate counts flows that have no record.
	refusedByRecordRate = "records"
	// refusedByDescriptors counts flows for which the gateway had no socket.
	refusedByDescriptors = "descriptors"
)

// rate allows a burst, and then one event in each interval.
type rate struct {
	burst    int
	interval time.Duration
}

var (
	answersPerAddress = rate{20, time.Second / 5}
	answersPerWorld   = rate{200, time.Second / 100}
	queryRecords      = rate{32, 5 * time.Second}
	unansweredRecords = rate{256, time.Second}
)

func wakeRate(policy world.Gateway) rate {
	return rate{policy.WakeLimit(), time.Hour / time.Duration(policy.WakeLimit())}
}

// bucket is a token bucket, kept as the time at which it is full again.
type bucket struct {
	FullAt time.Time `json:"fullAt,omitzero"`
}

func (b *bucket) take(r rate, now time.Time) bool {
	refill := time.Duration(r.burst) * r.interval
	if b.FullAt.Sub(now) > refill {
		b.FullAt = now.Add(refill) // it was handed over, and the clock set back
	}
	fullAt := moment.Later(b.FullAt, now).Add(r.interval)
	if fullAt.Sub(now) > refill {
		return false
	}
	b.FullAt = fullAt
	return true
}

// addressBuckets has a fixed size, whatever addresses a flood makes up. Those that collide share a bucket.
type addressBuckets struct {
	seed    maphash.Seed
	buckets [4096]bucket
}

func (a *addressBuckets) of(world string, client netip.Addr) *bucket {
	type key struct {
		world  string
		holder netip.Addr
	}
	return &a.buckets[maphash.Comparable(a.seed, key{world, holderOf(client)})%uint64(len(a.buckets))]
}

// holderOf is the address that limits count: one party holds a whole IPv6 /64.
func holderOf(client netip.Addr) netip.Addr {
	if client.Is4() {
		return client
	}
	return netip.PrefixFrom(client, 64).Masked().Addr()
}

// lists are a policy's Allow and Deny, parsed.
type lists struct{ allow, deny []netip.Prefix }

func parseLists(policy world.Gateway) (parsed lists, err error) {
	if parsed.allow, err = parseRanges(policy.Allow); err == nil {
		parsed.deny, err = parseRanges(policy.Deny)
	}
	return parsed, err
}

func parseRanges(entries []string) (ranges []netip.Prefix, err error) {
	ranges = make([]netip.Prefix, len(entries))
	for i, entry := range entries {
		if ranges[i], err = world.ParseRange(entry); err != nil {
			return nil, err
		}
	}
	return ranges, nil
}

// refusal names the list that keeps client out, or is empty.
func (l lists) refusal(client netip.Addr) string {
	contains := func(p netip.Prefix) bool { return p.Contains(client) }
	switch {
	case slices.ContainsFunc(l.deny, contains):
		return refusedByDeny
	case len(l.allow) > 0 && !slices.ContainsFunc(l.allow, contains):
		return refusedByAllow
	default:
		return ""
	}
}
