package link

import "sync"

const (
	// maxDatagrams is how many may wait. An older one is worth less than a new one, and goes.
	maxDatagrams = 256
	batchBytes   = 64 << 10
	// frameCost is about what a waiting frame takes beside its bytes.
	frameCost = 32
)

// Outbox holds what waits for one member, so that no sender waits for it. It is there before the link, and may outlast one.
type Outbox struct {
	mu       sync.Mutex
	frames   [][]byte
	bytes    int
	finished bool
	// urgent holds one datagram that does not wait behind the others.
	urgent, datagrams chan []byte
	more              chan struct{}
}

// NewOutbox returns an empty one.
func NewOutbox() *Outbox {
	return &Outbox{urgent: make(chan []byte, 1), datagrams: make(chan []byte, maxDatagrams), more: make(chan struct{}, 1)}
}

// Backlog is the size of the frames that wait.
func (o *Outbox) Backlog() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bytes
}

// Add queues a frame, which nobody may change from then on.
func (o *Outbox) Add(frame []byte) {
	o.change(func() { o.frames, o.bytes = append(o.frames, frame), o.bytes+len(frame)+frameCost })
}

// Finish has the link finished behind the last frame.
func (o *Outbox) Finish() { o.change(func() { o.finished = true }) }

// Discard drops the frames that wait.
func (o *Outbox) Discard() { o.change(func() { o.frames, o.bytes = nil, 0 }) }

func (o *Outbox) change(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	select {
	case o.more <- struct{}{}:
	default:
	}
}

// AddDatagram queues a datagram. Only one goroutine may add at a time.
func (o *Outbox) AddDatagram(datagram []byte) { replaceOldest(o.datagrams, datagram) }

// SetUrgent is AddDatagram for one that replaces the last of its kind.
func (o *Outbox) SetUrgent(datagram []byte) { replaceOldest(o.urgent, datagram) }

func replaceOldest(queue chan []byte, datagram []byte) {
	if len(queue) == cap(queue) {
		select {
		case <-queue:
		default:
		}
	}
	queue <- datagram
}

func (o *Outbox) take() (batch [][]byte, finished bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	size := 0
	for size < batchBytes && len(batch) < len(o.frames) {
		frame := o.frames[len(batch)]
		batch, size = append(batch, frame), size+len(frame)+frameCost
	}
	clear(o.frames[:len(batch)])
	o.frames, o.bytes = o.frames[len(batch):], o.bytes-size
	return batch, o.finished
}

// SendFrames sends frames over a link until that is closed or finished.
func (o *Outbox) SendFrames(l *Link) {
	for {
		switch batch, finished := o.take(); {
		case len(batch) > 0:
			if l.Write(batch...) != nil {
				return
			}
			continue
		case finished:
			l.Finish()
			return
		}
		select {
		case <-o.more:
		case <-l.Closed():
			o.change(func() {}) // the signal that was taken may have been meant for the next link
			return
		}
	}
}

// SendDatagrams sends datagrams over a link until that is closed.
func (o *Outbox) SendDatagrams(l *Link) {
	for {
		var datagram []byte
		select {
		case datagram = <-o.urgent:
		case datagram = <-o.datagrams:
		case <-l.Closed():
			return
		}
		_ = l.SendDatagram(datagram) // it may be lost in any case
	}
}
