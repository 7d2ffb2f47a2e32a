package console

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/berth/berth/internal/link"
)

const (
	maxStreams = 100
	// A page is drawn again after a change, but not within shortestGap, and for its clocks' sake after longestGap without one.
	shortestGap = 250 * time.Millisecond
	longestGap  = time.Second
	// restFactor keeps all live pages together to a tenth of a core.
	restFactor    = 10
	keepAlive     = 15 * time.Second
	writePatience = 30 * time.Second
)

// The events of a stream. The data of each is JSON.
const (
	pageEvent      = "page"
	linesEvent     = "lines"
	noticeEvent    = "notice"
	endEvent       = "end"
	signedOutEvent = "signed-out"
)

func (v *visit) wantsStream() bool { return v.request.Header.Get("Accept") == "text/event-stream" }

// stream sends server-sent events.
type stream struct {
	writer http.ResponseWriter
	sentAt time.Time
}

func (v *visit) beginStream() *stream {
	v.writer.Header().Set("Content-Type", "text/event-stream")
	v.writer.Header().Set("X-Accel-Buffering", "no") // for nginx in front of control
	return &stream{writer: v.writer}
}

// send reports whether the browser still listens.
func (s *stream) send(event string, data any) bool {
	s.sentAt = time.Now()
	controller := http.NewResponseController(s.writer)
	_ = controller.SetWriteDeadline(s.sentAt.Add(writePatience)) // every connection of control has deadlines
	defer func() { _ = controller.SetWriteDeadline(time.Time{}) }()
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(data) != nil {
		return false
	}
	_, err := fmt.Fprintf(s.writer, "event: %s\ndata: %s\n", event, encoded.Bytes())
	return err == nil && controller.Flush() == nil
}

// follow runs serve as one of the open streams, until the sign-in ends.
func (v *visit) follow(serve func(*stream)) {
	events := v.beginStream()
	defer v.streams.Add(-1)
	if v.streams.Add(1) > maxStreams {
		events.send(noticeEvent, fmt.Sprintf("%d live views are open, which is the limit", maxStreams))
		return
	}
	ctx, cancel := context.WithDeadline(v.ctx, v.signIn.Expiry)
	defer cancel()
	v.ctx = ctx
	serve(events)
}

// serveLive shows a page, or to its script each later form of it.
func (v *visit) serveLive(load loader) error {
	if v.wantsStream() {
		v.follow(func(events *stream) { v.redraw(events, load) })
		return nil
	}
	p, err := load(v)
	if err != nil {
		return err
	}
	p.Live = true
	return v.show(http.StatusOK, p)
}

func (v *visit) redraw(events *stream, load loader) {
	var sent []byte
	for v.holds(v.signIn) {
		_, changed := v.Engine.LastEvent()
		began := time.Now()
		p, err := load(v)
		if v.ctx.Err() != nil {
			return
		}
		if err != nil {
			_, p = v.problemPage(err)
		}
		p.Live = true
		drawn, err := v.render("page", p)
		rest := time.Since(began) * restFactor * time.Duration(v.streams.Load())
		if err != nil {
			_, message := v.explain(err)
			events.send(noticeEvent, message)
			return
		}
		if (!bytes.Equal(drawn, sent) || time.Since(events.sentAt) > keepAlive) && !events.send(pageEvent, string(drawn)) {
			return
		}
		sent = drawn
		link.Pause(v.ctx, min(max(rest, shortestGap), keepAlive))
		select {
		case <-changed:
		case <-time.After(longestGap - shortestGap):
		case <-v.ctx.Done():
			return
		}
	}
}
