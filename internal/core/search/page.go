package search

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"strings"

	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/state"
)

const (
	defaultPage = 20
	maxToken    = 1024
	// sortedBytes is how much of a name decides its order. A token has to hold that much.
	sortedBytes = 512
)

// place is where a session stands in a query's order.
type place struct {
	value
	id string
}

type hit struct {
	place
	session *session.Session
}

// compare puts missing values last in either direction, and the older of equal sessions first.
func (q *Query) compare(a, b *place) int {
	if a.missing != b.missing {
		if a.missing {
			return 1
		}
		return -1
	}
	order := cmp.Compare(a.number, b.number)
	if order == 0 {
		order = strings.Compare(a.text, b.text)
	}
	switch {
	case order == 0:
		return strings.Compare(a.id, b.id)
	case q.descending:
		return -order
	default:
		return order
	}
}

func (q *Query) placeOf(r *row) place {
	p := place{id: r.ID}
	if q.key != nil {
		p.value = q.key(r)
		p.text = p.text[:min(len(p.text), sortedBytes)]
	}
	return p
}

// Page returns up to size (20 if that is not positive) of a fleet's active sessions that match, in one region unless that
// is empty. next is empty on the last page. A token names a place in the order, so paging neither skips nor repeats
// a session whose sort value stays the same. The sessions share their maps with s, and the caller must not write to those.
func (q *Query) Page(s *state.State, fleetID, region, token string, size int) (sessions []session.Session, next string, err error) {
	if size <= 0 {
		size = defaultPage
	}
	scope := crc32.ChecksumIEEE(fmt.Appendf(nil, "%q%q%q%q", q.filter, q.sort, fleetID, region))
	after, err := readToken(scope, token)
	if err != nil {
		return nil, "", err
	}
	hits := q.first(s, fleetID, region, after, min(size, s.ActiveSessions.Count(fleetID))+1)
	if len(hits) > size {
		hits = hits[:size]
		next = writeToken(scope, hits[size-1].place)
	}
	sessions = make([]session.Session, len(hits))
	for i, h := range hits {
		sessions[i] = *h.session
	}
	return sessions, next, nil
}

// first returns the first n matches that follow after, in order. It holds at most 2n at a time.
func (q *Query) first(s *state.State, fleetID, region string, after *place, n int) []hit {
	hits := make([]hit, 0, 2*n)
	// bar is the last of n matches, once there are that many: nothing behind it can count.
	var bar *place
	trim := func() {
		slices.SortFunc(hits, func(a, b hit) int { return q.compare(&a.place, &b.place) })
		if len(hits) >= n {
			hits, bar = hits[:n], &hits[n-1].place
		}
	}
	r := &row{state: s}
	for v := range q.scan(s, fleetID) {
		if region != "" && v.Endpoint.Region != region {
			continue
		}
		r.Session, r.taken, r.key = v, -1, ""
		p := q.placeOf(r)
		if after != nil && q.compare(&p, after) <= 0 || bar != nil && q.compare(&p, bar) > 0 || q.matches != nil && !q.matches(r) {
			continue
		}
		hits = append(hits, hit{p, v})
		if q.key == nil && len(hits) == n {
			// The index is in this order already.
			break
		}
		if len(hits) == 2*n {
			trim()
		}
	}
	trim()
	return hits
}

// scan yields the likely first sessions first, so that the bar soon keeps out the rest.
func (q *Query) scan(s *state.State, fleetID string) iter.Seq[*session.Session] {
	if !q.newestFirst {
		return s.ActiveSessions.Scan(fleetID)
	}
	all := slices.AppendSeq(make([]*session.Session, 0, s.ActiveSessions.Count(fleetID)), s.ActiveSessions.Scan(fleetID))
	slices.Reverse(all)
	return slices.Values(all)
}

// A token is a checksum of the search and the place, then the place: missing, number, the length of text, text and id.
const tokenHead = 4 + 1 + 8 + 2

func writeToken(scope uint32, p place) string {
	b := make([]byte, tokenHead)
	if p.missing {
		b[4] = 1
	}
	binary.BigEndian.PutUint64(b[5:], uint64(p.number))
	binary.BigEndian.PutUint16(b[13:], uint16(len(p.text)))
	// The part of an id that Berth made is unique, and the requester's part may be long. 0xff sorts behind any such part.
	id, _, named := strings.Cut(p.id, "/")
	if named {
		id += "/\xff"
	}
	b = append(b, p.text+id...)
	binary.BigEndian.PutUint32(b, crc32.Update(scope, crc32.IEEETable, b[4:]))
	return base64.RawURLEncoding.EncodeToString(b)
}

func readToken(scope uint32, token string) (*place, error) {
	if token == "" {
		return nil, nil
	}
	if len(token) > maxToken {
		return nil, fault.Invalid.Errorf("the page token has %d characters; the limit is %d", len(token), maxToken)
	}
	b, err := base64.RawURLEncoding.DecodeString(token)
	if err == nil && len(b) >= tokenHead && binary.BigEndian.Uint32(b) == crc32.Update(scope, crc32.IEEETable, b[4:]) {
		if rest, length := string(b[tokenHead:]), int(binary.BigEndian.Uint16(b[13:])); length <= len(rest) {
			return &place{value{b[4] == 1, int64(binary.BigEndian.Uint64(b[5:])), rest[:length]}, rest[length:]}, nil
		}
	}
	return nil, fault.Invalid.Errorf("the page token is not from a search with this fleet, region, filter and sort; start again without it")
}
