package notify

import (
	"slices"
	"sort"
	"time"

	"github.com/berth/berth/internal/core/notice"
)

// A parcel is a notice on its way. Only its lane's rounds write to it.
type parcel struct {
	notice.Notice
	// err is the result of the last attempt.
	err     error
	strikes int
	// pause and retryAt are zero until the parcel is set aside.
	pause   time.Duration
	retryAt time.Time
}

// A backlog holds what one target has yet to take.
type backlog struct {
	// line is in the order of the events, and aside in that of retryAt.
	line, aside []*parcel
	bytes       int
}

func (b *backlog) count() int { return len(b.line) + len(b.aside) }

func (b *backlog) add(p *parcel) {
	b.bytes += len(p.Body)
	if p.pause == 0 {
		b.line = append(b.line, p)
		return
	}
	at := sort.Search(len(b.aside), func(i int) bool { return b.aside[i].retryAt.After(p.retryAt) })
	b.aside = slices.Insert(b.aside, at, p)
}

// remove reports whether p was there. It is quick near the front.
func (b *backlog) remove(p *parcel) bool {
	list := &b.line
	if p.pause > 0 {
		list = &b.aside
	}
	i := slices.Index(*list, p)
	if i < 0 {
		return false
	}
	copy((*list)[1:], (*list)[:i])
	(*list)[0], *list = nil, (*list)[1:]
	b.bytes -= len(p.Body)
	return true
}

// evict removes a parcel that was set aside, or else the oldest.
func (b *backlog) evict() (p *parcel) {
	if len(b.aside) > 0 {
		p = b.aside[0]
	} else {
		p = b.line[0]
	}
	b.remove(p)
	return p
}

// due returns some parcels whose retry is due, or else the time until one is.
func (b *backlog) due(now time.Time, most int) (due []*parcel, wait time.Duration) {
	for _, p := range b.aside[:min(len(b.aside), most)] {
		if wait = p.retryAt.Sub(now); wait > 0 {
			break
		}
		due = append(due, p)
	}
	return due, wait
}

// independent picks parcels that share no subject with any before them.
func independent(line []*parcel, most int) (picked []*parcel) {
	seen := map[string]bool{}
	for _, p := range line {
		if !slices.ContainsFunc(p.Subjects, func(subject string) bool { return seen[subject] }) {
			if picked = append(picked, p); len(picked) == most {
				break
			}
		}
		for _, subject := range p.Subjects {
			seen[subject] = true
		}
	}
	return picked
}
