package link

import (
	"context"
	"sync"

	"github.com/berth/berth/internal/core/fault"
)

// Pending matches answers to the numbered requests of one connection. Its zero value is ready for use.
type Pending[A any] struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan A
}

// Ask sends a request under a fresh number and waits for its answer, for ctx, or for lost to close.
func (p *Pending[A]) Ask(ctx context.Context, lost <-chan struct{}, send func(number uint64)) (answer A, err error) {
	answers := make(chan A, 1)
	p.mu.Lock()
	if p.waiting == nil {
		p.waiting = map[uint64]chan A{}
	}
	p.last++
	number := p.last
	p.waiting[number] = answers
	p.mu.Unlock()
	defer p.take(number)

	send(number)
	select {
	case answer = <-answers:
		return answer, nil
	case <-lost:
		return answer, fault.Unavailable.Errorf("the connection between control and the node was lost")
	case <-ctx.Done():
		return answer, fault.Unavailable.Errorf("no answer in time between control and the node")
	}
}

// Answer completes the Ask with that number, if it still waits.
func (p *Pending[A]) Answer(number uint64, answer A) {
	if answers := p.take(number); answers != nil {
		answers <- answer
	}
}

func (p *Pending[A]) take(number uint64) chan A {
	p.mu.Lock()
	defer p.mu.Unlock()
	answers := p.waiting[number]
	delete(p.waiting, number)
	return answers
}
