package console

import (
	"fmt"
	"html/template"
	"net"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berth/berth/internal/core/session"
	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// formats are the functions of the templates.
var formats = template.FuncMap{
	"addresses":  addresses,
	"bytes":      func(size int64) string { return humanize.IBytes(uint64(max(size, 0))) },
	"coarse":     coarse,
	"count":      count,
	"duration":   duration,
	"instant":    func(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.RFC3339) },
	"join":       strings.Join,
	"lasted":     lasted,
	"legible":    legible,
	"manifest":   manifest,
	"number":     func(n any) string { return humanize.Comma(reflect.ValueOf(n).Int()) },
	"roughly":    words.Roughly,
	"seconds":    func(seconds float64) string { return duration(time.Duration(seconds * float64(time.Second))) },
	"sentence":   sentence,
	"sessionURL": sessionURL,
	"short":      short,
	"shortID":    session.ShortID,
	"spaced":     func(state string) string { return strings.ReplaceAll(state, "_", " ") },
	"tone":       func(state string) string { return tones[state] },
	"total":      func(a, b, c int32) int32 { return a + b + c },
	"traits":     traits,
	"until":      func(t *timestamppb.Timestamp) string { return coarse(time.Until(t.AsTime())) },
}

// tones colours the states of all kinds of records. Any other is grey.
var tones = map[string]string{
	"active": "good", "ready": "good", "awake": "good", "running": "good", "complete": "good", "fulfilled": "good", "promoted": "good",
	"hosting": "info", "asleep": "info", "reserved": "info", "searching": "info",
	"starting": "busy", "activating": "busy", "pending": "busy", "resetting": "busy", "stopping": "busy", "ending": "busy",
	"waking": "busy", "sleeping": "busy", "draining": "busy", "trying": "busy", "replacing": "busy", "placing": "busy",
	"accepting": "busy", "requires_acceptance": "busy", "shadowed": "busy",
	"failed": "bad", "crashing": "bad", "halted": "bad", "unknown": "bad", "timed_out": "bad",
}

// count words any kind of integer with its thing.
func count(number any, thing string) string {
	n := reflect.ValueOf(number).Int()
	return humanize.Comma(n) + " " + english.PluralWord(int(n), thing, "")
}

// duration is for waits, which may be short.
func duration(d time.Duration) string {
	switch {
	case d <= 0:
		return "0"
	case d < time.Second:
		return words.Roughly(float64(d.Round(10*time.Microsecond))/float64(time.Millisecond)) + " ms"
	case d < time.Minute:
		return words.Roughly(d.Seconds()) + " s"
	}
	return coarse(d)
}

// coarse is for ages, which should not flicker.
func coarse(d time.Duration) string {
	switch d = max(d, 0); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

// orNow stands in for an end that has yet to come.
func orNow(end *timestamppb.Timestamp) time.Time {
	if end == nil {
		return time.Now()
	}
	return end.AsTime()
}

func lasted(start *timestamppb.Timestamp, end ...*timestamppb.Timestamp) string {
	return coarse(orNow(append(end, nil)[0]).Sub(start.AsTime()))
}

// sentence gives a reason a capital and a full stop.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

// short keeps an id's kind and its random end.
func short(id string) string {
	const kept = 8
	id, _, _ = strings.Cut(session.ShortID(id), "/")
	if kind, rest, ok := strings.Cut(id, "-"); ok && len(rest) > 2*kept {
		return kind + "-…" + rest[len(rest)-kept:]
	}
	return id
}

func sessionURL(id string) string { return root + "sessions/" + url.PathEscape(session.ShortID(id)) }

func addresses(host string, ports map[string]int32) string {
	var all []string
	for _, name := range words.Keys(ports) {
		address := net.JoinHostPort(host, strconv.Itoa(int(ports[name])))
		if len(ports) > 1 {
			address += " (" + name + ")"
		}
		all = append(all, address)
	}
	return strings.Join(all, ", ")
}

func manifest(spec *structpb.Struct) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(spec.AsMap())
	return text.String(), err
}

// traits lists what a player is matched by.
func traits(p *berthv1.TicketPlayer) string {
	const longest = 120
	var all []string
	attributes := p.GetAttributes().AsMap()
	for _, name := range words.Keys(attributes) {
		all = append(all, fmt.Sprint(name, " ", attributes[name]))
	}
	for _, region := range words.Keys(p.GetLatencies()) {
		all = append(all, fmt.Sprintf("%s %s ms", region, words.Roughly(p.GetLatencies()[region])))
	}
	if text := []rune(strings.Join(all, ", ")); len(text) > longest {
		return string(text[:longest]) + "…"
	}
	return strings.Join(all, ", ")
}
