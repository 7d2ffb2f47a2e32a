package console

import (
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	services "github.com/berth/berth/proto/berth/v1/berthv1connect"
)

const logTail = 200

var colours = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

type logLine struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// legible drops a terminal's colours, and marks the characters that would move or hide the text around them.
func legible(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return unicode.ReplacementChar
		}
		return r
	}, colours.ReplaceAllLiteralString(text, ""))
}

// MayReadLogs reports whether the visitor is shown games' output.
func (w view) MayReadLogs() bool { return w.visit.may(services.ServerServiceReadLogsProcedure) }

// streamLog sends the end of a log, and all that follows. After anything but endEvent the browser asks again.
func (v *visit) streamLog() error {
	v.follow(func(events *stream) {
		request := &berthv1.ReadLogsRequest{Server: v.value("server"), World: v.value("world"), Tail: logTail, Follow: true}
		log, err := v.api.ReadLogs(v.ctx, request)
		if err == nil {
			defer log.Close()
			for log.Receive() {
				lines := rpc.Each(log.Msg().GetLines(), func(line *berthv1.LogLine) logLine { return logLine{line.GetTime().AsTime(), legible(line.GetText())} })
				if !v.holds(v.signIn) || !events.send(linesEvent, lines) {
					return
				}
			}
			err = log.Err()
		}
		if err == nil {
			events.send(endEvent, "The log ends here.")
		} else if status, message := v.explain(err); status == http.StatusServiceUnavailable {
			events.send(noticeEvent, message)
		} else {
			events.send(endEvent, message)
		}
	})
	return nil
}
