package match

import "github.com/berth/berth/internal/core/match/agetree"

// backlog holds back the young end of a large burst, which then enters the indexes as the old end is matched.
// That keeps the indexes small enough for the processor's cache. It costs no ticket a better match: a full match of
// older tickets is preferred to any with one of these, and a match that is not full waits until all have entered.
type backlog struct {
	agetree.Tree[*ticket]
	tickets int
	// lookahead is how many tickets should be due a search before the next turn.
	lookahead int
	// youngest is the age of the youngest ticket that has entered.
	youngest agetree.Age
}

const leastLookahead = 1024

// receive lets a new ticket enter, or holds it back.
func (p *Pool) receive(t *ticket) {
	if p.backlog.Empty() && p.unsearched < leastLookahead || t.backfill != nil {
		p.admit(t)
		return
	}
	t.heldBack = true
	p.backlog.tickets++
	p.backlog.Insert(agetree.Key{Age: t.age}, 0, t)
}

func (b *backlog) release(t *ticket) {
	b.Delete(agetree.Key{Age: t.age})
	t.heldBack = false
	if b.tickets--; b.tickets == 0 {
		b.lookahead = 0
	}
}

// nextToAdmit returns a ticket that must enter before the next turn, if there is one.
func (p *Pool) nextToAdmit() *ticket {
	t, ok := p.backlog.First()
	// Sort rules and backfill priorities may prefer a younger ticket, so they must see all.
	if ok && (p.unsearched < leastLookahead+p.backlog.lookahead || t.age.Before(p.backlog.youngest) || p.sorts() || p.Len() > p.tickets) {
		return t
	}
	return nil
}

// lookFurther has more of the backlog enter, and reports whether there is any.
func (p *Pool) lookFurther() bool {
	if !p.backlog.Empty() {
		p.backlog.lookahead = 2 * p.unsearched
	}
	return !p.backlog.Empty()
}

func (p *Pool) admit(t *ticket) {
	if t.heldBack {
		p.backlog.release(t)
	}
	if p.Len()-p.backlog.tickets == 1 || p.backlog.youngest.Before(t.age) {
		p.backlog.youngest = t.age
	}
	p.file(t)
	if p.ages(t) {
		p.cohorts[0].Insert(agetree.Key{Age: t.age}, 0, t)
	}
	p.announce(t)
}

// withdraw undoes receive.
func (p *Pool) withdraw(t *ticket) {
	if t.heldBack {
		p.backlog.release(t)
		return
	}
	p.dequeue(t)
	if p.ages(t) {
		p.cohorts[t.stage].Delete(agetree.Key{Age: t.age})
	}
	p.unfile(t)
}
